// Stores the counts of a rebuild. A row is [step, its counts]. A step with no transaction is deleted.
UNWIND $rows AS row
MATCH (s:TxsiftStep {step: row[0]})
SET s += row[1]
REMOVE s.rebuild
WITH s WHERE s.size = 0
DELETE s
