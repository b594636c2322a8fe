// Null for numbered steps.
MATCH (g:TxsiftGraph)
SET g.window_days = $days
