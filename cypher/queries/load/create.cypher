// New transactions. A row is [id, label, the other properties].
UNWIND $rows AS row
CREATE (t:Tx {id: row[0], step: $step})
SET t += row[2]
SET t.date = CASE WHEN t.time IS NOT NULL THEN datetime({epochSeconds: t.time}) END
FOREACH (_ IN CASE row[1] WHEN 1 THEN [1] END | SET t:Illicit)
FOREACH (_ IN CASE row[1] WHEN 0 THEN [1] END | SET t:Licit)
