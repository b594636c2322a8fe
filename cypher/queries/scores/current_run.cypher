// The workspace's current run.
MATCH (g:TxsiftGraph)
SET g.run = $run
