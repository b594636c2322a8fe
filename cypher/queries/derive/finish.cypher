// An emptied step was kept only to say where deriving must start.
MATCH (s:TxsiftStep {step: $step})
SET s.stale = false
WITH s WHERE s.size = 0
DELETE s
