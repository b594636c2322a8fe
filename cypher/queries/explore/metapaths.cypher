// An example of each metapath
// Two transactions and the address between them. Both pay into an Add_A, both spend from an Add_B,
// and money passes through an Add_C. Given a transaction, it lists up to 10 of each that it starts.
WITH null AS key  // tx: an id or a hash, in quotes; by default one of each, preferably illicit
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {id: toString(key)}) RETURN t
  UNION MATCH (t:Tx {hash: toLower(toString(key))}) RETURN t
  UNION WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Illicit) RETURN t LIMIT 500
  UNION WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Tx) RETURN t LIMIT 2000
}
WITH key, collect(t) AS starts
UNWIND ['A', 'B', 'C'] AS type
CALL (starts, type) {
  UNWIND starts AS t
  MATCH (t)-[:IN|OUT]-(a) WHERE 'Add_' + type IN labels(a)
  WITH DISTINCT t, a
  CALL (t, a) {
    MATCH (a)-[:IN|OUT]-(other) WHERE other <> t
    RETURN DISTINCT other LIMIT 10
  }
  WITH t, a, other LIMIT 10
  WITH t, a, other ORDER BY t:Illicit DESC, t.id, a.address, other.id
  RETURN collect([t, a, other]) AS instances
}
UNWIND CASE WHEN key IS NULL THEN instances[..1] ELSE instances END AS instance
WITH type, instance[0] AS t, instance[1] AS a, instance[2] AS other
RETURN 'Tx-Add_' + type + '-Tx' AS metapath, t.id AS tx, a.address AS address, other.id AS other,
       [end IN [t, other] | [edge = (end)-[:IN|OUT]-(a) | edge]] AS picture
