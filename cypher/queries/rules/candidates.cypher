// Those of these transactions that a rule may hold for, or has held for.
CALL () {
  UNWIND $ids AS id
  MATCH (t:Tx {id: id})
  WHERE t.exposure IS NOT NULL OR t.rule IS NOT NULL OR EXISTS {
    MATCH (t)<-[:FLOWS_TO]-(parent) WHERE parent:Illicit OR parent.exposure_hops < $hops
  }
  RETURN t
  UNION
  UNWIND CASE WHEN EXISTS { (:Tag) } THEN $ids END AS id
  MATCH (t:Tx {id: id})-[:IN|OUT]-(a)
  USING INDEX t:Tx(id)
  WITH a.address AS address, collect(t) AS txs
  WHERE EXISTS { MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address) WHERE tag.illicit } OR EXISTS {
    MATCH (member:Member {address: address})-[:IN_WALLET]->()<-[:REACHES]-(tag) USING INDEX member:Member(address) WHERE tag.illicit
  }
  UNWIND txs AS t
  RETURN t
}
RETURN collect(t.hash) AS hashes
