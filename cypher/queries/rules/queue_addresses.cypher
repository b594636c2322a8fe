// The rules are to be applied to the transactions of these addresses, and of these wallets' nodes.
CREATE (:TxsiftCheck {addresses: $addresses + COLLECT {
  UNWIND $wallets AS node
  MATCH (wallet)<-[:IN_WALLET]-(member) WHERE elementId(wallet) = node RETURN member.address
}})
