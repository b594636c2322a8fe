// The arguments of cypher.investigate.ledger._stored: for $hashes, and for their ancestors within
// $hops, until there are over $most. Format 1 kept no `coins`, only edges.
UNWIND $hashes AS hash
MATCH (asked:Tx {hash: hash})
UNWIND reduce(found = [asked], hop IN range(1, $hops) | found + COLLECT {
  UNWIND CASE WHEN size(found) <= $most THEN found END AS child
  MATCH (child)<-[:FLOWS_TO]-(parent) WHERE NOT parent IN found
  RETURN DISTINCT parent LIMIT $most
}) AS t
WITH t WHERE t.time IS NOT NULL AND (NOT $exposed OR t:Illicit OR t.exposure IS NOT NULL)
WITH t, t.coins AS coins
WITH collect([
  t.hash, coins, coalesce(t.spends, []), t.coinjoin,
  CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END, t.height,
  CASE WHEN coins IS NULL THEN [
    t.value, t.fee, [(t)<-[edge:IN]-(a) | [a.address, coalesce(edge.value, 0)]],
    [(t)-[edge:OUT]->(a) | [a.address, coalesce(edge.value, 0)]]
  ] END
]) AS rows
RETURN rows, EXISTS { (:Tag) } AS any_tag
