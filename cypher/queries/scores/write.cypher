// Scores, and reasons for the alerts. An address's risk is the highest score among its transactions,
// which are read again only if the one that had it is lowered. A $provisional score is given again.
UNWIND range(0, size($ids) - 1) AS i
MATCH (t:Tx {id: $ids[i]})
WITH t, t.score AS was, $scores[i] AS score, $alerts[i] AS alert, $reasons[$ids[i]] AS reasons
SET t.score = score, t.alert = alert, t.run = $run, t.reasons = reasons,
    t.unissued = CASE WHEN alert THEN true END, t.unscored = $provisional
WITH t, was, score
MATCH (t)-[:IN|OUT]-(a)
WITH a, max(score) AS best, max(was) AS was
WITH a, best, a.risk AS risk, coalesce(a.risk <= was AND best < a.risk, false) AS lowered
WHERE lowered OR risk IS NULL OR risk < best
SET a.risk = CASE WHEN lowered THEN head(COLLECT {
  MATCH (a)-[:IN|OUT]-(other) RETURN max(other.score)
}) ELSE best END
