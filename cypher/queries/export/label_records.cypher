// The label records of each transaction that has a dated one. Amended records have no rank.
MATCH (dated:LabelRecord)-[:LABELS]->(t:Tx)
WHERE dated.known IS NOT NULL AND t.context IS NULL
WITH DISTINCT t
MATCH (record)-[:LABELS]->(t)
WHERE record.rank IS NOT NULL
RETURN collect([
  t.id, t.step, t.row, CASE record.class WHEN 'illicit' THEN 1 WHEN 'licit' THEN 0 ELSE -1 END,
  record.known, record.rank
]) AS rows
