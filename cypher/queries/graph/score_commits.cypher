// Which database this is, and how many of its commits wrote nothing but scores.
CALL db.info() YIELD id
OPTIONAL MATCH (g:TxsiftGraph)
RETURN id AS database, coalesce(g.score_commits, 0) AS commits
