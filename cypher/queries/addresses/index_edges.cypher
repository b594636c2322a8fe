// The edges of a busy address carry that address and their time, for an index that finds its past
// without reading the rest. This sets that right on all edges of $nodes and of the transactions $ids.
CALL () {
  UNWIND $nodes AS node
  MATCH (a) WHERE elementId(a) = node
  MATCH (a)-[edge:IN|OUT]-(t)
  WHERE a.degree > $busy OR edge.time IS NOT NULL
  RETURN a, edge, t
  UNION ALL
  UNWIND $ids AS id
  MATCH (t:Tx {id: id})-[edge:IN|OUT]-(a)
  USING INDEX t:Tx(id)
  WHERE a.degree > $busy
  RETURN a, edge, t
}
SET edge.address = CASE WHEN a.degree > $busy THEN a.address END,
    edge.time = CASE WHEN a.degree > $busy THEN t.time END
