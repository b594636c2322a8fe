// Rows of cypher.context.Stored. A transaction's `spends` are stored in order.
UNWIND $hashes AS hash
MATCH (t:Tx {hash: hash})
WITH t, hash, coalesce(t.spends, []) AS spends
RETURN collect([
  t.id, hash, t.step, t.time, t.height, t.value, t.fee, t.size, t.input_count, t.output_count,
  size(spends), spends[..$parents], [(t)<-[edge:IN]-(a) | [a.address, coalesce(edge.value, 0)]],
  CASE WHEN $whole THEN [(t)-[edge:OUT]->(a) | [a.address, coalesce(edge.value, 0)]] ELSE [] END,
  CASE WHEN $whole THEN t.features END,
  CASE WHEN t:Illicit THEN 1 WHEN t:Licit THEN 0 ELSE -1 END, t.corrected IS NOT NULL, t.hops,
  t.history IS NOT NULL, t.coinjoin IS NOT NULL
]) AS rows
