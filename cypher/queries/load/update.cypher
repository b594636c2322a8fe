// Changed transactions. A row is [id, label, the other properties]; a null erases a property.
UNWIND $rows AS row
MATCH (t:Tx {id: row[0]})
SET t += row[2]
SET t.date = CASE WHEN t.time IS NOT NULL THEN datetime({epochSeconds: t.time}) END
REMOVE t:Illicit:Licit
FOREACH (_ IN CASE row[1] WHEN 1 THEN [1] END | SET t:Illicit)
FOREACH (_ IN CASE row[1] WHEN 0 THEN [1] END | SET t:Licit)
