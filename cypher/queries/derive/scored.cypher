// A row if any transaction from step $first on has a score.
MATCH (t:Tx)
USING INDEX t:Tx(step)
WHERE t.step >= $first AND t.score IS NOT NULL
RETURN t.id LIMIT 1
