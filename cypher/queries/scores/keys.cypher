// What a step's transactions are known by among the issued alerts.
MATCH (t:Tx {step: $step})
RETURN coalesce(t.hash, t.id) AS key
