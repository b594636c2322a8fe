// The top alerts, with their reasons
// Those of the current run or, if it has none, of the newest run that has. Open ones come first, then
// those that a data set has labelled. One with a verdict is left out.
WITH null AS step,  // step: only this one
     null AS run    // run: another run's name, in quotes
CALL (step) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {step: step}) RETURN t
  UNION ALL
  // Without this limit, a graph with few alerts would have all its scores scanned.
  WITH step LIMIT 1 WHERE step IS NULL
  MATCH (t:Tx) WHERE t.score IS NOT NULL RETURN t ORDER BY t.score DESC, t.id LIMIT 50000
}
WITH run, t WHERE t.alert AND t.corrected IS NULL AND (run IS NULL OR t.run = run)
WITH t.run AS run, collect(t) AS alerts
ORDER BY EXISTS { (:TxsiftGraph {run: run}) } DESC, run DESC LIMIT 1
UNWIND alerts AS t
WITH t ORDER BY t:Illicit|Licit, t.score DESC, t.id
LIMIT 20  // limit: how many to list
RETURN t.id AS tx, t.step AS step, t.score AS score,
       CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END AS label, t.reasons AS reasons,
       t.run AS run, [t] + COLLECT { MATCH edge = (t)-[:IN|OUT]-() RETURN edge LIMIT 2 } AS picture
