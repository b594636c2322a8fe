// The alerts from time $since on that the monitor and `follow` have not dealt with, highest first.
MATCH (t:Tx {unissued: true}) WHERE coalesce(t.time >= $since, true)
RETURN t.id AS id, t.step AS step, t.score AS score, t.alert AS alert, t.hash AS hash,
       t.time AS time, t.value AS value, t.reasons AS reasons, t.run AS run,
       t:Illicit|Licit AS labelled
ORDER BY score DESC, id
