// The first step that has changed since the last derive, whether a dated graph is to be rebuilt, and
// whether the rules are to be applied to any of its transactions.
MATCH (s:TxsiftStep)
WHERE s.stale OR s.rebuild
WITH min(CASE WHEN s.stale THEN s.step END) AS first, count(s.rebuild) > 0 AS rebuild
RETURN first, rebuild, EXISTS { (:TxsiftCheck) } AND EXISTS { (:TxsiftStep) }
       AND EXISTS { MATCH (g:TxsiftGraph) WHERE g.window_days IS NOT NULL } AS checks
