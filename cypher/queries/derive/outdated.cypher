// The dated steps whose scores are to be cleared.
MATCH (s:TxsiftStep {stale: true})
RETURN s.step AS step ORDER BY step
