// The transaction with this id or, failing that, this hash in any letter case.
CALL () {
  MATCH (t:Tx {id: $id}) RETURN t, 0 AS choice
  UNION
  MATCH (t:Tx {hash: toLower($id)}) RETURN t, 1 AS choice
}
RETURN t.id AS id, t.step AS step, t.hash AS hash, t.context IS NOT NULL AS context
ORDER BY choice
LIMIT 1
