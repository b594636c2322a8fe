// The ids, hashes and columns that a user took out, which the monitor must not bring back.
CREATE (:TxsiftRemoved {keys: $keys, columns: $columns})
