// A transaction's neighbourhood
// Up to 20 of its addresses and direct payments, and up to 4 other transactions of each address,
// the most suspicious first. It reads at most 10,000 edges of an address.
WITH null AS key  // tx: an id or a hash, in quotes; by default an illicit transaction
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {id: toString(key)}) RETURN t
  UNION ALL MATCH (t:Tx {hash: toLower(toString(key))}) RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Illicit) WHERE EXISTS { (t)-[:IN|OUT]-(a) WHERE COUNT { (a)-[:IN|OUT]-() } > 3 } RETURN t
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Tx) RETURN t
}
WITH t LIMIT 1
CALL (t) {
  MATCH picture = (t)
  RETURN picture, 'itself' AS link, null AS via, t AS other
  UNION ALL
  MATCH picture = (t)-[edge:FLOWS_TO]-(other)
  WITH picture, edge, other
  ORDER BY other:Illicit DESC, coalesce(other.score, 0) DESC, other.id LIMIT 20
  RETURN picture, CASE startNode(edge) WHEN t THEN 'is spent by' ELSE 'spends' END AS link,
         null AS via, other
  UNION ALL
  MATCH own = (t)-[edge:IN|OUT]-(via)
  WITH own, edge, via
  ORDER BY COUNT { (via)-[:IN|OUT]-() } DESC, via.address, type(edge) LIMIT 20
  OPTIONAL CALL (t, via) {
    MATCH onward = (via)-[:IN|OUT]-(other) WHERE other <> t
    WITH onward, other LIMIT 10000
    RETURN other, collect(onward) AS onward
    ORDER BY other:Illicit DESC, coalesce(other.score, 0) DESC, other.id LIMIT 4
  }
  RETURN [own] + coalesce(onward, []) AS picture,
         CASE WHEN edge:IN THEN 'spends from' ELSE 'pays' END AS link, via, other
}
RETURN link, via.address AS address, other.id AS tx, CASE WHEN other:Illicit THEN 'illicit' WHEN other:Licit THEN 'licit' END AS label,
       other.score AS score, picture
