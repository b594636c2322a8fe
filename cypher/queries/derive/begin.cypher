// Marks every step that is to be derived, so that an interrupted pass resumes where it stopped.
MATCH (s:TxsiftStep)
WHERE s.step >= $first
SET s.stale = true
RETURN s.step AS step ORDER BY step
