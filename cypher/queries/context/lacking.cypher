// The transactions that came singly, and have less context than $hops and $history. With $steps,
// only those of these steps; with $unscored, only those that wait for a score.
MATCH (t:Tx) USING INDEX t:Tx(hops)
WHERE t.hops >= 0 AND t.context IS NULL AND (t.hops < $hops OR $history AND t.history IS NULL)
  AND coalesce(t.step IN $steps, true) AND (t.unscored OR NOT $unscored)
RETURN t.hash AS hash ORDER BY t.time DESC
