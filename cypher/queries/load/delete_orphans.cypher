// What is left of transactions and edges that were deleted by hand.
CALL () {
  MATCH (a:Add) WHERE NOT EXISTS { (a)-[:IN|OUT]-() }
  DETACH DELETE a
}
CALL () {
  MATCH (record:LabelRecord) WHERE NOT EXISTS { (record)-[:LABELS]->() }
  DETACH DELETE record
}
