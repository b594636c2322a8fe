// An address that touches d transactions has d² metapath instances, so none is listed.
// Most numbers come from Neo4j's count store.
CALL () {
  MATCH (a:Add_A)
  WITH COUNT { (a)<-[:OUT]-() } AS degree
  RETURN count(*) AS a_nodes, sum(degree * degree) AS a_paths
}
CALL () {
  MATCH (a:Add_B)
  WITH COUNT { (a)-[:IN]->() } AS degree
  RETURN count(*) AS b_nodes, sum(degree * degree) AS b_paths
}
CALL () {
  // One transaction may both spend from the address and pay into it.
  MATCH (a:Add_C)-[:IN|OUT]-(t)
  WITH a, count(DISTINCT t) AS degree
  RETURN count(*) AS c_nodes, sum(degree * degree) AS c_paths
}
RETURN COUNT { (:Tx) } AS transactions,
       COUNT { (:Illicit) } AS illicit,
       COUNT { (:Licit) } AS licit,
       COUNT { MATCH (t:Tx) WHERE EXISTS { (t)-[:IN|OUT]-() } } AS with_addresses,
       COUNT { (s:TxsiftStep) WHERE s.size > 0 } AS steps,
       COUNT { (:Tx)-[:FLOWS_TO]->() } AS flows_to,
       COUNT { ()-[:IN]->(:Tx) } AS `in`,
       COUNT { (:Tx)-[:OUT]->() } AS out,
       {A: a_nodes, B: b_nodes, C: c_nodes} AS addresses,
       {A: a_paths, B: b_paths, C: c_paths} AS metapaths
