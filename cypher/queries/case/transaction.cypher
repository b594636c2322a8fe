// A transaction, with up to $most of its addresses on each side, the largest amounts first.
MATCH (t:Tx {id: $id})
RETURN t {.id, .hash, .step, .time, .height, .value, .fee, .score, .alert, .run, .reasons} AS tx,
  head(COLLECT { MATCH (b:TxsiftBlock {height: t.height, state: 'loaded'}) RETURN b.hash }) AS block,
  COLLECT {
    MATCH (t)<-[edge:IN]-(a) RETURN [a.address, edge.value] ORDER BY edge.value DESC, a.address LIMIT $most
  } AS inputs, COLLECT {
    MATCH (t)-[edge:OUT]->(a) RETURN [a.address, edge.value] ORDER BY edge.value DESC, a.address LIMIT $most
  } AS outputs, [COUNT { (t)<-[:IN]-() }, COUNT { (t)-[:OUT]->() }] AS counts
