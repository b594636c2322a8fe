// The time and the block of the newest transaction.
MATCH (t:Tx) WHERE t.time IS NOT NULL
RETURN t.time AS time, t.height AS height ORDER BY time DESC LIMIT 1
