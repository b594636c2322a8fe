// Every labelled transaction.
MATCH (t:Tx&(Illicit|Licit))
RETURN collect([t.id, t.step, t.row, toInteger(t:Illicit)]) AS rows
