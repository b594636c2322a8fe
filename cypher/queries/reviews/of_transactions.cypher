// The fields of cypher.investigate.reviews.Decisions, for these ids or hashes.
UNWIND $keys AS key
CALL (key) {
  MATCH (t:Tx {id: key}) RETURN t
  UNION
  WITH key WHERE size(key) = 64
  MATCH (t:Tx {hash: key}) RETURN t
}
WITH DISTINCT t
RETURN t.id AS id, t.step AS step, t.corrected IS NOT NULL AS corrected,
       CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END AS label,
       COLLECT { MATCH (t)<-[:LABELS]-(record) RETURN properties(record) ORDER BY record.number } AS records,
       COLLECT {
         MATCH (review:TxsiftReview) WHERE review.tx IN [t.id, t.hash]
         RETURN review {.key, .tx, .decision, .author, .time, .note, .category, .undone_by, .record, .pending}
         ORDER BY review.time
       } AS reviews
