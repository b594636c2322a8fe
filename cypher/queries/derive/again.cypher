// Returns whether this step may hold the results of an earlier derive, and marks that it now may.
MATCH (s:TxsiftStep {step: $step})
WITH s, s.derived IS NOT NULL AS again
SET s.derived = true
RETURN again
