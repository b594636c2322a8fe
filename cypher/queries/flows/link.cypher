// FLOWS_TO into dated transactions that have none yet. A parent that is not loaded leaves a note, by
// which it finds its children when it comes. The end of its key is enough, and takes less room.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
CALL (t) {
  WITH t.spends AS spends, t.spent AS spent, t.spent_outputs AS outputs
  UNWIND range(0, coalesce(size(spends), 0) - 1) AS i
  OPTIONAL MATCH (parent:Tx {hash: spends[i]})
  RETURN spends[i] AS key, parent, nullIf(spent[i], -1) AS value, nullIf(outputs[i], '') AS outputs
  UNION ALL
  UNWIND t.parents AS key
  OPTIONAL MATCH (parent:Tx {id: key})
  WITH key, parent WHERE NOT coalesce(coalesce(parent.hash, key) IN t.spends, false)
  RETURN key, parent, null AS value, null AS outputs
}
FOREACH (_ IN CASE WHEN parent IS NOT NULL THEN [1] END |
  CREATE (parent)-[:FLOWS_TO {value: value, outputs: toIntegerList(split(outputs, ','))}]->(t))
FOREACH (_ IN CASE WHEN parent IS NULL THEN [1] END |
  CREATE (:TxsiftAwaited {parent: right(key, 16), child: id}))
