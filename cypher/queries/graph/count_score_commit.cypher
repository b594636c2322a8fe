// Part of a commit that writes nothing but scores. The first SET takes the node's lock.
MATCH (g:TxsiftGraph)
SET g.name = g.name
SET g.score_commits = coalesce(g.score_commits, 0) + 1
