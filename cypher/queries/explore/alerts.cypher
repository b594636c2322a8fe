// The top alerts, with their reasons
// As `txsift ml score` last wrote them: the highest scores first, and none with a verdict.
WITH null AS step  // step: only this one
CALL (step) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {step: step}) RETURN t ORDER BY t.score DESC, t.id
  UNION ALL
  // Without this limit, a graph with few alerts would have all its scores scanned.
  WITH step LIMIT 1 WHERE step IS NULL
  MATCH (t:Tx) WHERE t.score IS NOT NULL RETURN t ORDER BY t.score DESC, t.id LIMIT 50000
}
WITH t WHERE t.alert AND t.corrected IS NULL
WITH t
LIMIT 20  // limit: how many to list
RETURN t.id AS tx, t.step AS step, t.score AS score,
       CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END AS label, t.reasons AS reasons,
       [t] + COLLECT { MATCH edge = (t)-[:IN|OUT]-() RETURN edge LIMIT 4 } AS picture
