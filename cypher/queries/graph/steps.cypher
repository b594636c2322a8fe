// Every step that has been written. One of size 0 was emptied, and lasts until the next derive.
MATCH (s:TxsiftStep)
RETURN s.step AS step, s.size AS size, s.digest AS digest, s.loaded AS loaded,
       s.file_columns AS file_columns, s.own_columns AS own_columns
ORDER BY step
