// All that loads have written of the transactions $ids in one step, or of all if that is null.
MATCH (s:TxsiftStep {step: $step})
RETURN s.file_columns AS file_columns, s.own_columns AS own_columns, COLLECT {
  CALL () {
    UNWIND CASE WHEN $ids IS NULL THEN [$step] END AS step
    MATCH (t:Tx {step: step}) RETURN t
    UNION ALL
    UNWIND $ids AS id
    MATCH (t:Tx {id: id}) USING INDEX t:Tx(id) WHERE t.step = $step RETURN t
  }
  RETURN t {
    .id, .row, .hash, .time, .value, .fee, .size, .input_count, .output_count, .corrected,
    .label_known, .height, .hops, .history, .context, .coins, .coinjoin, .features, .parents, .spends,
    label: CASE WHEN t:Illicit THEN 1 WHEN t:Licit THEN 0 END,
    edges: [(t)-[edge:IN|OUT]-(a:Add) | [a.address, edge:IN, edge.value]]
  }
} AS txs
