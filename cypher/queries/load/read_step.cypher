// All that loads have written in one step, a row for each transaction.
MATCH (s:TxsiftStep {step: $step})
RETURN s.file_columns AS file_columns, s.own_columns AS own_columns, COLLECT {
  MATCH (t:Tx {step: $step})
  RETURN t {
    .id, .row, .hash, .time, .value, .fee, .size, .input_count, .output_count, .corrected,
    .label_known, .features, .parents, .spends,
    label: CASE WHEN t:Illicit THEN 1 WHEN t:Licit THEN 0 END,
    edges: [(t)-[edge:IN|OUT]-(a:Add) | [a.address, edge:IN, edge.value]]
  }
} AS txs
