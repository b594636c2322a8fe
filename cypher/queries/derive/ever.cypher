// Whether an earlier derive has left anything in this step.
MATCH (s:TxsiftStep {step: $step})
WHERE s.derived
RETURN s.step
