// NEXT and running totals, for each address of a step that was seen before. It needs only its
// previous node, since steps are derived in order.
MATCH (:Tx {step: $step})-[:IN|OUT]-(a)
WITH DISTINCT a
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
