// Peeling chains
// Three to 30 transactions in a row, each with two outputs, where the next spends one of them and
// nothing else: the larger, if amounts are known. Exchanges pay their customers this way too.
WITH null AS key  // tx: where the chain starts; by default it tries a sample, alerts and illicit first
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (t:Tx {id: toString(key)}) RETURN t
  UNION MATCH (t:Tx {hash: toLower(toString(key))}) RETURN t
  UNION WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Illicit) RETURN t LIMIT 5000
  UNION WITH key LIMIT 1 WHERE key IS NULL
    MATCH (t:Tx) WHERE t.score IS NOT NULL
    WITH t ORDER BY t.score DESC LIMIT 1000 WHERE t.alert RETURN t
  UNION WITH key LIMIT 1 WHERE key IS NULL MATCH (t:Tx) RETURN t LIMIT 2000
}
WITH t WHERE COUNT { (t)-[:OUT]->() } = 2
CALL (t) {
  MATCH chain = (t) ((paying)-[:FLOWS_TO]->(next)
    WHERE COUNT { (next)-[:OUT]->() } = 2 AND COUNT { (next)<-[:FLOWS_TO]-() } = 1
      AND COUNT { (next)<-[:IN]-() } = 1 AND coalesce(2 * next.value > paying.value, true)
  ){2,29} (last)
  WITH chain, last LIMIT 100  // without amounts, a chain can branch at every link
  RETURN chain, last ORDER BY length(chain) DESC, last.id LIMIT 1
}
// Many starts lie on one chain: keep the longest of those that share a transaction.
WITH t, chain, last ORDER BY length(chain) DESC, t.id
WITH collect(chain) AS chains
UNWIND chains AS chain
UNWIND nodes(chain) AS member
WITH member, head(collect(chain)) AS chain
WITH chain, count(*) AS members WHERE members = length(chain) + 1
WITH chain, members, nodes(chain) AS txs
WITH chain, members, txs, size([t IN txs WHERE t:Illicit]) AS illicit
ORDER BY size([t IN txs WHERE t:Illicit OR t.alert]) DESC, members DESC, head(txs).id
LIMIT 5  // limit: how many to list
RETURN head(txs).id AS first, last(txs).id AS last, members AS transactions, illicit,
       head(txs).step AS step, head(txs).value AS first_satoshis, last(txs).value AS last_satoshis,
       [chain] + [t IN txs | [edge = (t)-[:OUT]->() | edge]] AS picture
