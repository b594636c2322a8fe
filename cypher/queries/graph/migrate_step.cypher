// In format 1 every score was given in hindsight, and no alert was marked for the monitor, and no
// transaction had a `date`. A dated step also lacks what keeps it up to date batch by batch, which
// `derive` adds.
MATCH (s:TxsiftStep {step: $step})
FOREACH (t IN COLLECT { MATCH (t:Tx {step: $step, alert: true}) RETURN t } | SET t.unissued = true)
FOREACH (t IN COLLECT { MATCH (t:Tx {step: $step}) WHERE t.time IS NOT NULL RETURN t } |
  SET t.date = datetime({epochSeconds: t.time}))
WITH s WHERE $dated
SET s.rebuild = true,
    s.hindsight = CASE WHEN EXISTS { MATCH (t:Tx {step: $step}) WHERE t.score >= 0 } THEN true END
