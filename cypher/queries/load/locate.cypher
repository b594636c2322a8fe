// The stored transactions that $keys name, by id or by hash.
UNWIND $keys AS key
CALL (key) {
  MATCH (t:Tx {id: key}) RETURN t
  UNION
  WITH key WHERE size(key) = 64
  MATCH (t:Tx {hash: key}) RETURN t
}
RETURN collect(key) AS key, collect(t.id) AS id, collect(t.step) AS step
