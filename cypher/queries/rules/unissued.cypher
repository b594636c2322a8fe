// The rules' alerts from time $since on that the monitor and `follow` have not dealt with.
MATCH (t:Tx {rule_unissued: true}) WHERE t.time >= $since AND t.context IS NULL
RETURN t.id AS id, t.step AS step, t.score AS score, true AS alert, t.hash AS hash, t.time AS time,
       t.value AS value, t.rule + coalesce('; ' + t.reasons, '') AS reasons, t.run AS run,
       t:Illicit|Licit AS labelled
ORDER BY coalesce(t.score, 0) DESC, id
