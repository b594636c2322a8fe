// Counts of the whole graph, without reading any transaction or address: Neo4j keeps the numbers of
// nodes and edges, and derive/types stores the other counts on each step.
MATCH (s:TxsiftStep)
WITH sum(s.with_addresses) AS with_addresses, sum(toInteger(s.size > 0)) AS steps,
     {A: sum(s.metapaths[0]), B: sum(s.metapaths[1]), C: sum(s.metapaths[2])} AS metapaths
RETURN COUNT { (:Tx) } AS transactions,
       COUNT { (:Illicit) } AS illicit,
       COUNT { (:Licit) } AS licit,
       with_addresses,
       steps,
       COUNT { (:Tx)-[:FLOWS_TO]->() } AS flows_to,
       COUNT { ()-[:IN]->(:Tx) } AS `in`,
       COUNT { (:Tx)-[:OUT]->() } AS out,
       {A: COUNT { (:Add_A) }, B: COUNT { (:Add_B) }, C: COUNT { (:Add_C) }} AS addresses,
       metapaths
