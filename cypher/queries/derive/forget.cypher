// Drops the scores of a step, and what an earlier derive stored on its addresses.
MATCH (t:Tx {step: $step})
FOREACH (_ IN CASE WHEN t.score IS NOT NULL THEN [1] END |
  REMOVE t.score, t.alert, t.run, t.reasons, t.unissued)
WITH t
MATCH (t)-[:IN|OUT]-(a:Add)
WHERE a.earlier_steps IS NOT NULL OR a.risk IS NOT NULL OR a.degree IS NOT NULL
WITH DISTINCT a
REMOVE a.risk, a.earlier_steps, a.earlier_in, a.earlier_out, a.earlier_sent, a.earlier_received,
       a.age, a.idle, a.degree
WITH a
MATCH (:Add)-[next:NEXT]->(a)
DELETE next
