// Has all of a dated graph derived again from its transactions and their edges.
MATCH (s:TxsiftStep)
SET s.rebuild = true, s.stale = $clear_scores OR s.stale
