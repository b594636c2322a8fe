// Commits with the step's nodes, so a step is complete or invisible.
MERGE (s:TxsiftStep {step: $step})
SET s += $facts, s.stale = $reshaped OR coalesce(s.stale, false)
