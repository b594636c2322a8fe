// The time of the newest transaction.
MATCH (t:Tx) WHERE t.time IS NOT NULL
RETURN t.time AS time ORDER BY time DESC LIMIT 1
