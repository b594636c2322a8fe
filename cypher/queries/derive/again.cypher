// Whether an earlier derive may have left something in this step. From now on, one may have.
MATCH (s:TxsiftStep {step: $step})
WITH s, s.derived IS NOT NULL AS again
SET s.derived = true
RETURN again
