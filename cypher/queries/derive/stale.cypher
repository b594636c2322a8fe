// The first step that has changed since the last derive, and whether a dated graph is to be rebuilt.
MATCH (s:TxsiftStep)
WHERE s.stale OR s.rebuild
RETURN min(CASE WHEN s.stale THEN s.step END) AS first, count(s.rebuild) > 0 AS rebuild
