// The graph's format and window, and whether anything here looks like ours.
WITH EXISTS { (:Tx) } OR EXISTS { (:Add) } AS occupied
OPTIONAL MATCH (g:TxsiftGraph)
RETURN occupied, g.format AS format, g.migrating AS migrating, g.imported AS imported,
       CASE WHEN EXISTS { (:TxsiftStep) } THEN g.window_days END AS window_days
