// Follow the money forward
// The transactions that spend a transaction's outputs, those that spend theirs, and so on.
// Each hop keeps its 12 most suspicious transactions, then the largest. `children` counts them all.
WITH null AS key,  // tx: an id or a hash, in quotes; by default an illicit transaction
     5 AS hops     // hops: how far to follow it
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {id: toString(key)}) RETURN t
  UNION ALL MATCH (t:Tx {hash: toLower(toString(key))}) RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Illicit) WHERE EXISTS { (t)-[:FLOWS_TO*3]->() } RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Tx) RETURN t
}
WITH t, hops LIMIT 1
WITH reduce(found = [{hop: 0, tx: t}], hop IN range(1, hops) | found + COLLECT {
  WITH [row IN found WHERE row.hop = hop - 1 | row.tx] AS ring, [row IN found | row.tx] AS seen
  UNWIND ring AS near
  MATCH (near)-[:FLOWS_TO]->(far) WHERE NOT far IN seen
  WITH DISTINCT ring, far
  ORDER BY far:Illicit DESC, coalesce(far.score, 0) DESC, coalesce(far.value, 0) DESC, far.id
  LIMIT 12
  RETURN {hop: hop, tx: far, edges: COLLECT {
    UNWIND ring AS near MATCH edge = (near)-[:FLOWS_TO]->(far) RETURN edge ORDER BY near.id
  }}
}) AS found
UNWIND found AS row
WITH row, row.tx AS t
RETURN row.hop AS hop, t.id AS tx, [edge IN row.edges | head(nodes(edge)).id] AS spends,
       t.step AS step, CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END AS label,
       t.score AS score, t.value AS satoshis, COUNT { (t)-[:FLOWS_TO]->() } AS children,
       [t, row.edges] AS picture
