// A step that was emptied has now been forgotten by the later ones' marks, and can go.
MATCH (s:TxsiftStep {step: $step})
SET s.stale = false, s.derived = true
WITH s WHERE s.size = 0
DELETE s
