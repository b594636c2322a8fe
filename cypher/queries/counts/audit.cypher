// Counts the links between three partitions. $part maps a transaction's id to 0, 1 or 2, and each
// list holds the pairs 0-1, 0-2 and 1-2. An address with m transactions in one partition and n in
// another has m * n metapath instances between them.
WITH COLLECT {
  MATCH (t:Illicit|Licit)  // a scan in storage order is faster than a look-up for each id
  WITH t, $part[t.id] AS part
  WHERE part IS NOT NULL
  RETURN [t, part]
} AS labelled
WITH labelled + COLLECT {
  // A saved run's partitions may hold transactions that have since lost their labels.
  UNWIND CASE WHEN size(labelled) < size(keys($part)) THEN keys($part) END AS id
  MATCH (t:Tx&!Illicit&!Licit {id: id})
  RETURN [t, $part[id]]
} AS txs
CALL (txs) {
  UNWIND txs AS row
  WITH row[0] AS t, row[1] AS mine
  MATCH (t)-[:FLOWS_TO]->(child)
  WITH mine, $part[child.id] AS theirs
  WHERE mine <> theirs
  WITH mine + theirs AS pair
  RETURN [sum(toInteger(pair = 1)), sum(toInteger(pair = 2)), sum(toInteger(pair = 3))] AS edges
}
CALL (txs) {
  UNWIND txs AS row
  WITH row[0] AS t, row[1] AS part
  MATCH (t)-[:IN|OUT]-(a)
  WHERE COUNT { (a)--() } > 1  // most addresses have one edge and no NEXT, so they link nothing
  WITH DISTINCT t, part, a
  WITH a, sum(toInteger(part = 0)) AS x, sum(toInteger(part = 1)) AS y, sum(toInteger(part = 2)) AS z
  WITH a.address AS address, sum(x * y) AS xy, sum(x * z) AS xz, sum(y * z) AS yz,
       max(x) > 0 AS x, max(y) > 0 AS y, max(z) > 0 AS z
  RETURN [sum(toInteger(x AND y)), sum(toInteger(x AND z)), sum(toInteger(y AND z))] AS addresses,
         [sum(xy), sum(xz), sum(yz)] AS metapaths
}
RETURN edges, addresses, metapaths
