// Addresses that cross the split
// Addresses seen both up to the step `cut` and after it, those busiest on both sides first. Unlike
// `txsift audit`, it counts unlabelled transactions too.
WITH null AS cut  // cut: the last training step; by default 70% of the steps, which is 34 on Elliptic
WITH cut, COLLECT { MATCH (s:TxsiftStep) RETURN s.step ORDER BY s.step } AS steps
WITH coalesce(cut, steps[size(steps) * 7 / 10 - 1]) AS cut, steps
// Each such address has exactly one node after the cut whose previous node is before it.
UNWIND [step IN steps WHERE step > cut] AS step
MATCH (first:Add {step: step}) USING INDEX first:Add(step, idle)
WHERE first.idle >= step - cut
MATCH (last)-[next:NEXT]->(first)
WITH cut, last, next, first
ORDER BY COUNT { (last)-[:IN|OUT]-() } * COUNT { (first)-[:IN|OUT]-() } DESC, last.address
LIMIT 20  // limit: how many to list
CALL (cut, last) {
  MATCH (a:Add {address: last.address})
  WITH a, a.step <= cut AS early
  MATCH (a)-[:IN|OUT]-(t)
  WITH DISTINCT early, t
  RETURN sum(toInteger(early)) AS before, sum(toInteger(NOT early)) AS after,
         sum(toInteger(early AND t:Illicit)) AS illicit_before,
         sum(toInteger(NOT early AND t:Illicit)) AS illicit_after
}
RETURN last.address AS address, cut, before, after, illicit_before, illicit_after,
       [last, next, first] + [a IN [last, first] |
         COLLECT { MATCH edge = (a)-[:IN|OUT]-() RETURN edge LIMIT 2 }] AS picture
