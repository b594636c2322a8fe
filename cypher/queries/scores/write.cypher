// One step's scores. Only alerts have reasons. An address's risk is its highest-scoring
// transaction's score; an Add belongs to one step, so all of its transactions are in this step.
UNWIND range(0, size($ids) - 1) AS i
MATCH (t:Tx {id: $ids[i]})
SET t.score = $scores[i], t.alert = $alerts[i], t.run = $run, t.reasons = $reasons[$ids[i]]
WITH t, $scores[i] AS score
MATCH (t)-[:IN|OUT]-(a)
WITH a, max(score) AS risk
SET a.risk = risk
