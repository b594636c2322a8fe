// `migrating` is set for as long as the nodes may still be in the format before.
MATCH (g:TxsiftGraph)
SET g.format = $format, g.migrating = $migrating
