// The arguments of cypher.investigate.ledger._stored. Format 1 kept no `coins`, only edges.
UNWIND $hashes AS hash
MATCH (t:Tx {hash: hash})
WHERE t.time IS NOT NULL AND (NOT $exposed OR t:Illicit OR t.exposure IS NOT NULL)
WITH t, hash, t.coins AS coins
RETURN collect([
  hash, coins, coalesce(t.spends, []), t.coinjoin,
  CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END, t.height,
  CASE WHEN coins IS NULL THEN [
    t.value, t.fee, [(t)<-[edge:IN]-(a) | [a.address, coalesce(edge.value, 0)]],
    [(t)-[edge:OUT]->(a) | [a.address, coalesce(edge.value, 0)]]
  ] END
]) AS rows
