// The shortest paths of payments from one address to another
// From up to 30 of the transactions that the first sent, to up to 30 of those that paid the second.
WITH null AS sender,    // address: in quotes; by default any that has paid
     null AS receiver,  // to: in quotes; by default one that its money reached
     6 AS hops          // hops: how many transactions a path may have after the first
CALL (sender) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (a:Add) WHERE a.address IN [sender, toLower(sender)]
  WITH DISTINCT a MATCH (a)-[:IN]->(first) RETURN a, first
  UNION ALL WITH sender LIMIT 1 WHERE sender IS NULL
    MATCH (a)-[:IN]->(first) WITH a, first LIMIT 1000
    WITH a, first WHERE EXISTS { (first)-[:FLOWS_TO]->()-[:OUT]->() } RETURN a, first LIMIT 1
}
WITH a, first, receiver, hops LIMIT 30
CALL (first, receiver) {
  MATCH (b:Add) WHERE b.address IN [receiver, toLower(receiver)]
  WITH DISTINCT b
  MATCH (last)-[:OUT]->(b) RETURN b, last LIMIT 30
  UNION ALL WITH receiver LIMIT 1 WHERE receiver IS NULL
    MATCH (first)-[:FLOWS_TO]->(last)-[:OUT]->(b) RETURN b, last LIMIT 1
}
CALL (first, last) {
  WITH first WHERE first = last MATCH path = (first) RETURN path
  UNION ALL
  WITH first, last WHERE first <> last
  MATCH path = shortestPath((first)-[:FLOWS_TO*..20]->(last)) RETURN path
}
WITH a, b, path WHERE length(path) <= hops
WITH a, b, path ORDER BY length(path), nodes(path)[0].id, nodes(path)[-1].id LIMIT 20
RETURN a.address AS address, b.address AS to, length(path) AS hops,
       [t IN nodes(path) | t.id] AS through, [edge IN relationships(path) | edge.value] AS satoshis,
       [a, path, b] AS picture
