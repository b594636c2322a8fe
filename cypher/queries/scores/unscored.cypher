// The steps with a transaction that none of $runs has scored: it is new, or its step has changed.
MATCH (s:TxsiftStep)
WHERE EXISTS { MATCH (t:Tx {step: s.step}) WHERE t.run IS NULL OR NOT t.run IN $runs }
RETURN s.step AS step
ORDER BY step
