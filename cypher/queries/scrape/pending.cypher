// Transactions whose hash is known, and whose inputs and outputs have not come from the chain.
MATCH (t:Tx)
WHERE t.hash IS NOT NULL AND t.time IS NULL
RETURN t.id AS id, t.hash AS hash
ORDER BY t.step, t.row
