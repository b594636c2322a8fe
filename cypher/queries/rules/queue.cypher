// The rules are to be applied to these transactions, and to the children of $relabelled.
CREATE (:TxsiftCheck {ids: $ids + COLLECT {
  UNWIND $relabelled AS id
  MATCH (:Tx {id: id})-[:FLOWS_TO]->(child) RETURN DISTINCT child.id
}})
