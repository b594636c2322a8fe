// The transactions whose last review put them off, and Neo4j's time in milliseconds.
MATCH (review:TxsiftReview) WHERE review.undone_by IS NULL
WITH review ORDER BY review.time DESC
WITH review.tx AS key, collect(review.decision)[0] AS decision WHERE decision = 'later'
CALL (key) { MATCH (t:Tx {id: key}) RETURN t UNION MATCH (t:Tx {hash: key}) RETURN t }
WITH collect(t.id) AS ids
RETURN ids, timestamp() AS now
