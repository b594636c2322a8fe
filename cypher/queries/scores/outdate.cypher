// Scores that were given in hindsight read their whole step, and the totals of all before it.
MATCH (s:TxsiftStep {hindsight: true})
WHERE s.step >= $step
SET s.stale = true
