// What identifies a step's transactions, for scores that were made elsewhere.
MATCH (t:Tx {step: $step})
RETURN collect([
  t.id, t.hash, EXISTS { (t)-[:IN|OUT]-() }, t.corrected IS NOT NULL, t.context IS NOT NULL
]) AS rows
