// Whether a dated step holds scores that any change of it, or of an earlier one, outdates.
UNWIND $steps AS step
MATCH (s:TxsiftStep {step: step})
SET s.hindsight = $hindsight
