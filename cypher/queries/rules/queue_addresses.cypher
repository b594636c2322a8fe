// The rules are to be applied to the transactions of these addresses, and of these wallets' nodes.
// Where they became a service's, exposure can only end, so only exposed transactions need that.
WITH $addresses + COLLECT {
  UNWIND $wallets AS node
  MATCH (wallet)<-[:IN_WALLET]-(member) WHERE elementId(wallet) = node RETURN member.address
} AS addresses
CALL (addresses) {
  UNWIND CASE WHEN NOT $illicit THEN addresses END AS address
  MATCH (a:Add {address: address})-[:IN|OUT]-(t) USING INDEX a:Add(address)
  WITH DISTINCT t WHERE t.exposure IS NOT NULL OR t.rule IS NOT NULL
  RETURN collect(t.id) AS ids
}
CREATE (:TxsiftCheck {addresses: CASE WHEN $illicit THEN addresses END, ids: ids})
