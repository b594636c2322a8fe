// FLOWS_TO into dated transactions that have none yet. A parent that is not loaded leaves a note, by
// which it finds its children when it comes. The end of its key is enough, and takes less room.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
CALL (t) {
  UNWIND t.spends AS key
  OPTIONAL MATCH (parent:Tx {hash: key}) RETURN key, parent
  UNION ALL
  UNWIND t.parents AS key
  OPTIONAL MATCH (parent:Tx {id: key})
  WITH key, parent WHERE NOT coalesce(coalesce(parent.hash, key) IN t.spends, false)
  RETURN key, parent
}
FOREACH (_ IN CASE WHEN parent IS NOT NULL THEN [1] END | CREATE (parent)-[:FLOWS_TO]->(t))
FOREACH (_ IN CASE WHEN parent IS NULL THEN [1] END |
  CREATE (:TxsiftAwaited {parent: right(key, 16), child: id}))
