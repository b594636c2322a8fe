// For rows of [address, time, height]: the row's position and a cypher.context.PastEdge for the last
// $most edges in each direction before then. Only the edges of busy addresses are in these indexes.
UNWIND range(0, size($rows) - 1) AS at
WITH at, $rows[at][0] AS address, $rows[at][1] AS time, $rows[at][2] AS height
CALL (address, time, height) {
  MATCH ()-[edge:IN]->(t)
  USING INDEX edge:IN(address, time)
  WHERE edge.address = address AND time - $seconds <= edge.time < time
    AND NOT coalesce(t.height >= height, false)
  RETURN edge, t ORDER BY edge.address DESC, edge.time DESC LIMIT $most
  UNION ALL
  MATCH (t)-[edge:OUT]->()
  USING INDEX edge:OUT(address, time)
  WHERE edge.address = address AND time - $seconds <= edge.time < time
    AND NOT coalesce(t.height >= height, false)
  RETURN edge, t ORDER BY edge.address DESC, edge.time DESC LIMIT $most
}
RETURN collect([
  at, t.time, t.height, edge:IN, edge.value, t.fee, t.size, t.input_count, t.output_count,
  CASE WHEN $with_ids THEN t.id END
]) AS rows
