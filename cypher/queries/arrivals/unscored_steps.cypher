// Of rows [step, start, end], the steps in which a transaction of that time waits for a score.
UNWIND $rows AS row
WITH row WHERE EXISTS {
  MATCH (t:Tx) USING INDEX t:Tx(unscored, time)
  WHERE t.unscored = true AND row[1] <= t.time < row[2]
}
RETURN row[0] AS step ORDER BY step
