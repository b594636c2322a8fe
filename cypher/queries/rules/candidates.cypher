// Of the transactions $ids and those of $addresses, the ones that a rule may hold for, or has held
// for. An illicit tag in a service's wallet stays on its own address.
WITH EXISTS { (:Tag {illicit: true}) } AS any_illicit
CALL (any_illicit) {
  UNWIND $ids AS id
  MATCH (t:Tx {id: id})
  RETURN t, CASE WHEN any_illicit THEN [(t)-[:IN|OUT]-(a) | a.address] END AS addresses
  UNION ALL
  UNWIND $addresses AS address
  MATCH (a:Add {address: address})-[:IN|OUT]-(t) USING INDEX a:Add(address)
  RETURN t, collect(address) AS addresses
}
UNWIND CASE WHEN t.exposure IS NOT NULL OR t.rule IS NOT NULL OR EXISTS {
  MATCH (t)<-[:FLOWS_TO]-(parent) WHERE parent:Illicit OR parent.exposure_hops < $hops
} THEN [null] ELSE addresses END AS address
WITH address, collect(t) AS txs
CALL (address) {
  WITH address WHERE address IS NULL RETURN null AS wallet
  UNION ALL
  MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address) WHERE tag.illicit
  RETURN null AS wallet
  UNION ALL
  MATCH (member:Member {address: address})-[:IN_WALLET]->(wallet) USING INDEX member:Member(address)
  RETURN wallet
}
WITH wallet, collect(txs) AS lists
WHERE wallet IS NULL OR COLLECT { MATCH (wallet)<-[:REACHES]-(tag) RETURN DISTINCT tag.illicit } = [true]
UNWIND lists AS txs
UNWIND txs AS t
RETURN DISTINCT t.hash AS hash
