// As addresses/read gives them, but every node of each address, and counted from its edges.
UNWIND $addresses AS address
MATCH (a:Add {address: address})
CALL (a) {
  MATCH (a)-[edge:IN|OUT]-(t)
  WITH count(*) AS degree, sum(toInteger(edge:IN)) AS spends, count(DISTINCT t) AS txs,
       sum(edge.value) AS moved, sum(CASE WHEN edge:IN THEN edge.value END) AS sent
  RETURN [spends, degree - spends, degree - txs, sent, moved - sent] AS activity
}
RETURN collect([address, a.step, elementId(a), activity, null]) AS rows
