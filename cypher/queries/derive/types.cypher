// Labels each address of a step by type, as Algorithm 1 of the HBTBD paper does, and counts
// the step's metapath instances. An address that touches d transactions has d * d of them, so they
// are counted from degrees and never listed.
MATCH (:Tx {step: $step})-[edge:IN|OUT]-(a)
WITH a, count(*) AS degree, sum(toInteger(edge:IN)) AS spends
WITH collect(CASE WHEN spends = 0 AND NOT a:Add_A THEN a END) AS receivers,
     collect(CASE WHEN spends = degree AND NOT a:Add_B THEN a END) AS spenders,
     collect(CASE WHEN 0 < spends < degree THEN a END) AS both,
     collect(CASE WHEN degree >= 3 THEN [a, degree] END) AS busy,
     sum(CASE spends WHEN 0 THEN degree * degree END) AS a_paths,
     sum(CASE spends WHEN degree THEN degree * degree END) AS b_paths
FOREACH (a IN receivers | SET a:Add_A REMOVE a:Add_B:Add_C)
FOREACH (a IN spenders | SET a:Add_B REMOVE a:Add_A:Add_C)
FOREACH (a IN both | SET a:Add_C REMOVE a:Add_A:Add_B)
// Only the few busy addresses store their degree, so that its index is small.
FOREACH (pair IN busy | FOREACH (a IN [pair[0]] | SET a.degree = pair[1]))
WITH both, a_paths, b_paths
CALL (both) {
  // One transaction may both spend from such an address and pay into it.
  UNWIND both AS a
  MATCH (a)-[:IN|OUT]-(t)
  WITH a, count(DISTINCT t) AS txs
  RETURN sum(txs * txs) AS c_paths
}
MATCH (s:TxsiftStep {step: $step})
SET s.metapaths = [a_paths, b_paths, c_paths],
    s.with_addresses = COUNT { MATCH (t:Tx {step: $step}) WHERE EXISTS { (t)-[:IN|OUT]-() } }
