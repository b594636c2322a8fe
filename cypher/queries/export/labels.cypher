// Every labelled transaction, but for those that are only context.
MATCH (t:Tx&(Illicit|Licit))
WHERE t.context IS NULL
RETURN collect([t.id, t.step, t.row, toInteger(t:Illicit)]) AS rows
