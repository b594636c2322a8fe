// Gives a transaction its label records back. Any that it has got since then come after them.
MATCH (t:Tx {id: $id})
MATCH (orphan:TxsiftOrphan {hash: t.hash})
WITH t, orphan, [(t)<-[:LABELS]-(record) | record] AS newer,
     [(orphan)<-[:LABELS]-(record) | record] AS older
FOREACH (record IN newer |
  SET record.number = record.number + size(older), record.rank = record.rank + size(older),
      record.decision = record.decision + sign(record.decision) * size(older))
FOREACH (record IN older | CREATE (record)-[:LABELS]->(t))
DETACH DELETE orphan
RETURN size(newer) > 0 AS relabelled
