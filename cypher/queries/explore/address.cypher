// An address across steps
// A row for each of the last 60 steps that it is seen in. The picture has two transactions a step.
WITH null AS key  // address: in quotes; by default one that recurs
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (a:Add) WHERE a.address IN [key, toLower(key)] RETURN a
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL
    MATCH ()-[:NEXT]->(a) WITH a LIMIT 2000
    RETURN a ORDER BY coalesce(a.risk, 0) DESC, abs(a.earlier_steps - 4), a.address LIMIT 1
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (a:Add) RETURN a
}
WITH a.address AS address LIMIT 1
MATCH (a:Add {address: address})
WITH a ORDER BY a.step DESC LIMIT 60
CALL (a) {
  MATCH (a)-[edge:IN|OUT]-(t)
  RETURN count(DISTINCT t) AS transactions,
         count(DISTINCT CASE WHEN t:Illicit THEN t END) AS illicit,
         sum(CASE WHEN edge:OUT THEN edge.value END) AS received,
         sum(CASE WHEN edge:IN THEN edge.value END) AS sent, count(edge.value) > 0 AS amounts
}
RETURN a.address AS address, a.step AS step,
       CASE WHEN a:Add_A THEN 'A' WHEN a:Add_B THEN 'B' ELSE 'C' END AS type, transactions, illicit,
       CASE WHEN amounts THEN received END AS received, CASE WHEN amounts THEN sent END AS sent,
       a.risk AS risk,
       [next = (a)-[:NEXT]->() | next] + COLLECT {
         MATCH edge = (a)-[:IN|OUT]-(t) WITH edge, t LIMIT 1000
         RETURN edge ORDER BY t:Illicit DESC, coalesce(t.score, 0) DESC, t.id LIMIT 2
       } AS picture
ORDER BY step
