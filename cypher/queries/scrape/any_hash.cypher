// One row if any transaction has a hash.
MATCH (t:Tx)
WHERE t.hash IS NOT NULL
RETURN t.hash AS hash
LIMIT 1
