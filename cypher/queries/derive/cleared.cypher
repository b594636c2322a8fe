// A dated step no longer holds scores that a change has outdated.
MATCH (s:TxsiftStep {step: $step})
SET s.stale = false
REMOVE s.hindsight
