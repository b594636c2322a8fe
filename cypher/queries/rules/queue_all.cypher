// The rules are to be applied to every transaction.
MERGE (:TxsiftCheck {everything: true})
