// The transactions that wait for a score and have at least this much context, in order of time.
MATCH (t:Tx) USING INDEX t:Tx(unscored, time)
WHERE t.unscored = true AND $start <= t.time < $end
  AND (t.hops IS NULL OR t.hops >= $hops AND (t.history OR NOT $history))
RETURN t.hash AS hash ORDER BY t.unscored, t.time
