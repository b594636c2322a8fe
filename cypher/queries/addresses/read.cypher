// Each address's nodes from $step on, and its last one before that.
UNWIND $addresses AS address
MATCH (a:Add {address: address})
WHERE a.step >= $step OR NOT EXISTS { MATCH (a)-[:NEXT]->(next) WHERE next.step < $step }
RETURN collect([
  address, a.step, elementId(a),
  [COUNT { (a)-[:IN]->() }, COUNT { (a)<-[:OUT]-() }, coalesce(a.change, 0), coalesce(a.sent, 0),
   coalesce(a.received, 0)],
  CASE WHEN a.step < $step AND a.idle IS NOT NULL THEN [
    a.earlier_steps, a.earlier_in, a.earlier_out, a.earlier_sent, a.earlier_received, a.age, a.idle
  ] END
]) AS rows
