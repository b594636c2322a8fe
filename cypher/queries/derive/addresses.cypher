// Types each address of a step, as Algorithm 1 of the HBTBD paper does. One that was seen before
// gets NEXT and running totals; it needs only its previous node, since steps are derived in order.
MATCH (:Tx {step: $step})-[:IN|OUT]-(a:Add)
WITH DISTINCT a
WITH a, COUNT { (a)-[:IN]->() } AS ins, COUNT { (a)<-[:OUT]-() } AS outs
WITH a, ins > 0 AS spends, outs > 0 AS receives, ins + outs AS degree
// Only the few busy addresses store their degree, so that its index is small.
FOREACH (_ IN CASE WHEN degree >= 3 THEN [1] END | SET a.degree = degree)
FOREACH (_ IN CASE WHEN NOT spends AND NOT a:Add_A THEN [1] END | SET a:Add_A REMOVE a:Add_B:Add_C)
FOREACH (_ IN CASE WHEN NOT receives AND NOT a:Add_B THEN [1] END | SET a:Add_B REMOVE a:Add_A:Add_C)
FOREACH (_ IN CASE WHEN spends AND receives AND NOT a:Add_C THEN [1] END |
  SET a:Add_C REMOVE a:Add_A:Add_B)
WITH a
MATCH (earlier:Add {address: a.address})
WHERE earlier <> a AND earlier.step < $step
WITH a, earlier ORDER BY earlier.step DESC
WITH a, head(collect(earlier)) AS last
WITH a, last, $step - last.step AS idle,
     [(last)-[edge:IN]->() | coalesce(edge.value, 0)] AS sent,
     [(last)<-[edge:OUT]-() | coalesce(edge.value, 0)] AS received
CREATE (last)-[:NEXT]->(a)
SET a += {
  earlier_steps: coalesce(last.earlier_steps, 0) + 1,
  earlier_in: coalesce(last.earlier_in, 0) + size(sent),
  earlier_out: coalesce(last.earlier_out, 0) + size(received),
  earlier_sent: reduce(sum = coalesce(last.earlier_sent, 0), value IN sent | sum + value),
  earlier_received: reduce(sum = coalesce(last.earlier_received, 0), value IN received | sum + value),
  age: coalesce(last.age, 0) + idle,
  idle: idle
}
