// The height of the newest transaction that came with its block, if that is known.
MATCH (t:Tx) WHERE t.time IS NOT NULL AND t.hops IS NULL
WITH t ORDER BY t.time DESC LIMIT 1
WITH t WHERE t.height IS NOT NULL
RETURN t.height AS height
