// What tells this database from any other, whichever address it is reached at, and how many of its
// commits wrote nothing but scores.
CALL db.info() YIELD id
OPTIONAL MATCH (g:TxsiftGraph)
RETURN id, coalesce(g.score_commits, 0) AS score_commits
