// What a step no longer holds. An edge is [transaction id, address, whether it is an IN].
CALL () {
  UNWIND $edges AS gone
  MATCH (t:Tx {id: gone[0]})-[edge:IN|OUT]-(a:Add)
  USING INDEX t:Tx(id)
  WHERE a.address = gone[1] AND (edge:IN) = gone[2]
  DELETE edge
}
CALL () {
  UNWIND $txs AS id
  MATCH (t:Tx {id: id})
  FOREACH (record IN [(t)<-[:LABELS]-(record) | record] | DETACH DELETE record)
  DETACH DELETE t
}
CALL () {
  UNWIND $addresses AS address
  MATCH (a:Add {address: address, step: $step})
  DETACH DELETE a
}
