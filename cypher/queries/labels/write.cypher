// A row is [a transaction's id, all its label records].
UNWIND $rows AS row
MATCH (t:Tx {id: row[0]})
FOREACH (old IN [(t)<-[:LABELS]-(old) | old] | DETACH DELETE old)
FOREACH (given IN row[1] | CREATE (t)<-[:LABELS]-(record:LabelRecord) SET record = given)
