// The scored transactions that may have read a transaction that changed: its $children, their
// descendants as far as cypher.HOPS, and the later users of its addresses. A row of $uses is
// [address, first time, last time, lowest height].
RETURN COLLECT {
  UNWIND $children AS id
  MATCH (:Tx {id: id})-[:FLOWS_TO*0..2]->(t)
  WHERE t.score IS NOT NULL
  RETURN DISTINCT t.id AS id
  UNION
  UNWIND $uses AS use
  MATCH (a:Add {address: use[0]}) WHERE a.step >= $step
  MATCH (a)-[:IN|OUT]-(t)
  WHERE use[1] < t.time <= use[2] + $seconds AND NOT coalesce(t.height <= use[3], false)
    AND t.score IS NOT NULL
  RETURN t.id AS id
} AS ids
