// The transactions that spend from $ids, and those that wait for a parent with one of $keys.
RETURN COLLECT {
  UNWIND $ids AS id
  MATCH (:Tx {id: id})-[:FLOWS_TO]->(child) RETURN child.id AS id
  UNION
  UNWIND $keys AS key
  MATCH (awaited:TxsiftAwaited {parent: key}) RETURN awaited.child AS id
} AS ids
