// New address edges. They name their ends by position in two lists, so that an edge needs no
// index look-up, and neither does an address that is new or given by its element id.
CALL () {
  UNWIND $txs AS id
  MATCH (t:Tx {id: id})
  RETURN collect(t) AS txs
}
CALL () {
  UNWIND $stored_addresses AS address
  MATCH (a:Add {address: address, step: $step})
  RETURN collect(a) AS stored
}
CALL () {
  UNWIND $nodes AS node
  MATCH (a) WHERE elementId(a) = node
  RETURN collect(a) AS given
}
CALL () {
  UNWIND $new_addresses AS address
  CREATE (a:Add {address: address, step: $step})
  RETURN collect(a) AS new
}
WITH txs, stored + given + new AS adds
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
