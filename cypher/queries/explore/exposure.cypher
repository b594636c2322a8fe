// Where a transaction's illicit money came from
// A row for it, and for each exposed or illicit ancestor: at most 200 a hop, for five hops.
// `illicit_share` is of that transaction's money. It is blank where none is known, which is not clean.
WITH null AS key  // tx: an id or a hash, in quotes; by default an exposed one
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {id: toString(key)}) RETURN t
  UNION ALL MATCH (t:Tx {hash: toLower(toString(key))}) RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL
    MATCH (g:TxsiftGraph) WHERE g.window_days IS NOT NULL
    CALL (g) { MATCH (t:Tx) WHERE t.exposure IS NOT NULL AND t.exposure_hops > 1 RETURN t LIMIT 1 }
    RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Tx) RETURN t
}
WITH t LIMIT 1
UNWIND reduce(links = [{hop: 0, tx: t}], hop IN range(1, 5) | links + COLLECT {
  UNWIND [link IN links WHERE link.hop = hop - 1 AND (hop = 1 OR NOT link.tx:Illicit) | link.tx] AS child
  MATCH (parent)-[edge:FLOWS_TO]->(child)
  WHERE (parent:Illicit OR parent.exposure IS NOT NULL) AND none(link IN links WHERE link.tx = parent)
  WITH parent, collect(edge) AS edges, sum(edge.value) AS passed
  RETURN {hop: hop, tx: parent, edges: edges, passed: passed} ORDER BY passed DESC LIMIT 200
}) AS link
WITH link, link.tx AS t
RETURN link.hop AS hop, t.id AS tx, nullIf(link.passed, 0) AS passed_on, t.exposure AS illicit_share,
       CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END AS label, t.rule AS rule,
       [t, link.edges] AS picture
