// A row is [element id, type, properties]; a null erases a property. A node with no type is deleted.
UNWIND $rows AS row
MATCH (a) WHERE elementId(a) = row[0]
SET a += row[2]
FOREACH (_ IN CASE WHEN row[1] = 'A' AND NOT a:Add_A THEN [1] END | SET a:Add_A REMOVE a:Add_B:Add_C)
FOREACH (_ IN CASE WHEN row[1] = 'B' AND NOT a:Add_B THEN [1] END | SET a:Add_B REMOVE a:Add_A:Add_C)
FOREACH (_ IN CASE WHEN row[1] = 'C' AND NOT a:Add_C THEN [1] END | SET a:Add_C REMOVE a:Add_A:Add_B)
FOREACH (_ IN CASE WHEN row[1] IS NULL THEN [1] END | DETACH DELETE a)
