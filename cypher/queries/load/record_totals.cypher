// Commits with the batch's nodes. A step that is left empty is deleted.
MATCH (s:TxsiftStep {step: $step})
SET s += $facts
WITH s WHERE s.size <= 0 AND NOT EXISTS { (:Tx {step: $step}) }
DELETE s
