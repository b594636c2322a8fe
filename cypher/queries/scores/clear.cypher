// Takes the scores off dated transactions, and has them scored again.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
WITH t, t.score AS was
SET t.unscored = CASE WHEN t.context IS NULL THEN true END
WITH t, was WHERE was IS NOT NULL
REMOVE t.score, t.alert, t.run, t.reasons, t.unissued
WITH t, was
MATCH (t)-[:IN|OUT]-(a)
WITH a, max(was) AS was
WHERE a.risk <= was
CALL (a) { MATCH (a)-[:IN|OUT]-(other) RETURN max(other.score) AS risk }
SET a.risk = risk
