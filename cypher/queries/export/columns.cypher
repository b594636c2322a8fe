// The lists of feature columns that the steps have, in the order of their first step.
MATCH (s:TxsiftStep)
WHERE s.size > 0
WITH s.file_columns + s.own_columns AS columns, min(s.step) AS first
RETURN columns ORDER BY first
