// The transactions from $start until $end, newest first, so that few are left waiting for a parent.
MATCH (t:Tx) USING INDEX t:Tx(time)
WHERE $start <= t.time < $end
RETURN t.id AS id ORDER BY t.time DESC
