// The path to the nearest known illicit transaction
// A breadth-first search over payments and shared addresses, in either direction. Each hop follows
// at most 3,000 edges, those of busy nodes last; `exhaustive` is false if that left any out.
WITH null AS key,  // tx: an id or a hash, in quotes; by default one near an illicit transaction
     8 AS hops     // hops: how many edges to search
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {id: toString(key)}) RETURN t
  UNION ALL MATCH (t:Tx {hash: toLower(toString(key))}) RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL
    MATCH (bad:Illicit) WITH bad LIMIT 100
    MATCH (bad)-[:FLOWS_TO*3]->(t:!Illicit) WHERE NOT (t)-[:FLOWS_TO]-(:Illicit) RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Tx) RETURN t
}
WITH t, hops LIMIT 1
WITH t, hops, reduce(links = [{hop: 0, far: t}], hop IN range(1, hops) | links + COLLECT {
  WITH [link IN links WHERE link.hop = hop - 1 | link.far] AS ring,
       [link IN links | link.far] AS seen
  WHERE hop = 1 OR none(node IN ring WHERE node:Illicit)
  CALL (ring) { UNWIND ring AS near RETURN DISTINCT near ORDER BY COUNT { (near)--() } }
  MATCH (near)-[edge:FLOWS_TO|IN|OUT|NEXT]-(far) WHERE NOT far IN seen
  RETURN {hop: hop, near: near, edge: edge, far: far} LIMIT 3000
}) AS links
CALL (links) {
  UNWIND links AS link
  WITH link.hop AS hop, count(*) AS edges
  RETURN max(edges) < 3000 AS exhaustive
}
OPTIONAL CALL (links) {
  UNWIND links[1..] AS link
  WITH link, link.far AS found WHERE found:Illicit
  RETURN link AS final, found ORDER BY found.id LIMIT 1
}
WITH t, found, final.hop AS hops, exhaustive, reduce(
  path = [final], hop IN range(2, coalesce(final.hop, 1)) |
  [link IN links WHERE link.far = path[0].near][..1] + path
) AS path
RETURN t.id AS tx, found.id AS illicit, hops,
       [link IN path[1..] | coalesce(link.near.id, link.near.address)] AS through, exhaustive,
       [t, [link IN path | [link.edge, link.far]]] AS picture
