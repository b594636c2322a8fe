// Why these transactions are alerts.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
RETURN id, t.rule AS rule, t.reasons AS reasons
