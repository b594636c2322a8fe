// The transactions from $start until $end, in order of time, but for those that are only context.
MATCH (t:Tx) USING INDEX t:Tx(time)
WHERE $start <= t.time < $end AND t.context IS NULL
RETURN t.hash AS hash ORDER BY t.time
