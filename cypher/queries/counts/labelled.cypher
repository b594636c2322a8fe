// The HBTBD data set: types and metapaths among the labelled transactions only.
CALL () {
  MATCH (t:Tx&(Illicit|Licit))
  RETURN count(*) AS transactions,
         sum(toInteger(t:Illicit)) AS illicit,
         sum(toInteger(EXISTS { (t)-[:IN|OUT]-() })) AS with_addresses,
         count(DISTINCT t.step) AS steps,
         sum(COUNT { (t)-[:FLOWS_TO]->(:Illicit|Licit) }) AS flows_to
}
CALL () {
  MATCH (t:Illicit|Licit)-[edge:IN|OUT]-(a:Add)
  WITH a, sum(toInteger(edge:IN)) AS spent, count(*) AS edges, count(DISTINCT t) AS degree
  WITH spent, edges, degree * degree AS paths,
       CASE spent WHEN 0 THEN 'A' WHEN edges THEN 'B' ELSE 'C' END AS type
  RETURN sum(spent) AS `in`, sum(edges - spent) AS out,
         {A: sum(toInteger(type = 'A')),
          B: sum(toInteger(type = 'B')),
          C: sum(toInteger(type = 'C'))} AS addresses,
         {A: sum(paths * toInteger(type = 'A')),
          B: sum(paths * toInteger(type = 'B')),
          C: sum(paths * toInteger(type = 'C'))} AS metapaths
}
RETURN transactions, illicit, transactions - illicit AS licit, with_addresses, steps, flows_to,
       `in`, out, addresses, metapaths
