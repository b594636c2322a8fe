// Marks a step as derived. An emptied step is deleted: it only marked where deriving had to start.
MATCH (s:TxsiftStep {step: $step})
SET s.stale = false
WITH s WHERE s.size = 0
DELETE s
