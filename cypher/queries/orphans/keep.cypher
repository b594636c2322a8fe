// Moves the label records of transactions that are about to be removed onto nodes of their own.
UNWIND $rows AS row
MATCH (t:Tx {id: row.id})
WITH row, [(t)<-[edge:LABELS]-() | edge] AS edges
WHERE size(edges) > 0 OR row.label IS NOT NULL OR row.id <> row.hash OR row.features IS NOT NULL
CREATE (orphan:TxsiftOrphan) SET orphan = row
FOREACH (record IN [edge IN edges | startNode(edge)] | CREATE (record)-[:LABELS]->(orphan))
FOREACH (edge IN edges | DELETE edge)
