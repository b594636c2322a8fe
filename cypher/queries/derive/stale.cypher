// The first step that has changed since the last derive.
MATCH (s:TxsiftStep {stale: true})
RETURN min(s.step) AS first
