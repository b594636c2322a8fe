// For rows of [address, from, until]: the address and a cypher.context.PastEdge for each edge in
// that time, from the steps in which it is not busy; and the addresses that are busy in any step.
UNWIND $rows AS row
MATCH (a:Add {address: row[0]})
WITH row, a, coalesce(a.degree > $busy, false) AS busy
WITH collect(CASE WHEN busy THEN row[0] END) AS busy,
     collect(CASE WHEN NOT busy THEN [a, row] END) AS quiet
CALL (quiet) {
  UNWIND quiet AS pair
  WITH pair[0] AS a, pair[1] AS row
  MATCH (a)-[edge:IN|OUT]-(t)
  WHERE row[1] <= t.time < row[2]
  RETURN collect([
    row[0], t.time, t.height, edge:IN, edge.value, t.fee, t.size, t.input_count, t.output_count,
    CASE WHEN $with_ids THEN t.id END
  ]) AS rows
}
RETURN busy, rows
