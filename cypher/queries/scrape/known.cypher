// What the graph already has of the listed transactions, found by id or by hash.
CALL () {
  MATCH (t:Tx) WHERE t.id IN $ids RETURN t
  UNION
  MATCH (t:Tx) WHERE t.hash IN $hashes RETURN t
}
RETURN t.id AS id, t.hash AS hash, t.time IS NOT NULL AS scraped, t:Illicit|Licit AS labelled
