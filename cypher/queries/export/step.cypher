// One step as a single record of columns: the driver spends more on a record than on its values.
// Edges name their transaction by its position in `txs`. Those that are only context are left out,
// and so, if $ids are given, are all others.
MATCH (s:TxsiftStep {step: $step})
WITH s.file_columns + s.own_columns AS columns, COLLECT {
  CALL () {
    UNWIND CASE WHEN $ids IS NULL THEN [$step] END AS step MATCH (t:Tx {step: step}) RETURN t
    UNION ALL
    UNWIND $ids AS id MATCH (t:Tx {id: id}) RETURN t
  }
  WITH t WHERE t.context IS NULL AND (NOT $labelled OR t:Illicit OR t:Licit)
  RETURN t
} AS txs
CALL (txs) {
  UNWIND range(0, size(txs) - 1) AS at
  WITH at, txs[at] AS t
  MATCH (t)-[edge:IN|OUT]-(a)
  RETURN collect(at) AS tx, collect(a.address) AS address, collect(edge:IN) AS spends,
         collect(coalesce(edge.value, -1)) AS value,
         [a IN collect(DISTINCT CASE WHEN a.idle IS NOT NULL THEN a END) | [
           a.address, a.earlier_steps, a.earlier_in, a.earlier_out, a.earlier_sent,
           a.earlier_received, a.age, a.idle
         ]] AS history
}
CALL (txs) {
  UNWIND range(0, size(txs) - 1) AS at
  WITH at, txs[at] AS t
  MATCH (t)<-[:FLOWS_TO]-(parent)
  WHERE parent.step <= $step AND (NOT $labelled OR parent:Illicit OR parent:Licit)
    AND (parent.step < $step OR parent.context IS NULL)
  RETURN collect([at, parent.id, parent.step]) AS flows
}
RETURN columns, tx, address, spends, value, history, flows,
       [t IN txs | CASE WHEN $features THEN t.features END] AS features,
       [t IN txs | [
         t.id, t.row, t.hash, t.time, CASE WHEN t:Illicit THEN 1 WHEN t:Licit THEN 0 ELSE -1 END,
         t.value, t.fee, t.size, t.input_count, t.output_count, t.corrected IS NOT NULL, t.hops,
         t.history IS NOT NULL
       ]] AS txs
