// What is new or changed in a step. Everything names nodes by their position in two lists, the
// stored ones and then the new ones, so that creating an edge needs no index look-up.
CALL () {
  UNWIND $stored_txs AS id
  MATCH (t:Tx {id: id})
  RETURN collect(t) AS stored_txs
}
CALL () {
  UNWIND $stored_addresses AS address
  MATCH (a:Add {address: address, step: $step})
  RETURN collect(a) AS stored_adds
}
CALL () {
  UNWIND $new_txs AS id
  CREATE (t:Tx {id: id, step: $step})
  RETURN collect(t) AS new_txs
}
CALL () {
  UNWIND $new_addresses AS address
  CREATE (a:Add {address: address, step: $step})
  RETURN collect(a) AS new_adds
}
WITH stored_txs + new_txs AS txs, stored_adds + new_adds AS adds
CALL (txs) {
  UNWIND range(0, size($changed) - 1) AS i
  WITH txs[$changed[i]] AS t, i
  SET t += $properties[i]
}
FOREACH (t IN [at IN $relabelled | txs[at]] | REMOVE t:Illicit:Licit)
FOREACH (t IN [at IN $illicit | txs[at]] | SET t:Illicit)
FOREACH (t IN [at IN $licit | txs[at]] | SET t:Licit)
WITH txs, adds
CALL (txs, adds) {
  UNWIND range(0, size($in_tx) - 1) AS i
  WITH txs[$in_tx[i]] AS t, adds[$in_add[i]] AS a, i
  CREATE (a)-[:IN {value: $in_value[i]}]->(t)
}
CALL (txs, adds) {
  UNWIND range(0, size($out_tx) - 1) AS i
  WITH txs[$out_tx[i]] AS t, adds[$out_add[i]] AS a, i
  CREATE (t)-[:OUT {value: $out_value[i]}]->(a)
}
