// The transactions that spend from $ids, and those that may wait for a parent with one of $keys.
RETURN COLLECT {
  UNWIND $ids AS id
  MATCH (:Tx {id: id})-[:FLOWS_TO]->(child) RETURN child.id AS id
  UNION
  UNWIND $keys AS key
  MATCH (awaited:TxsiftAwaited {parent: right(key, 16)}) RETURN awaited.child AS id
} AS ids
