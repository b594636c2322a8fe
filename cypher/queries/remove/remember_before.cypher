// The monitor must not bring back what came before this time.
CREATE (:TxsiftRemoved {keys: [], columns: [], before: $time})
