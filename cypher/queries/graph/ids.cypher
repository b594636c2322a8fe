// The transactions of a step.
MATCH (t:Tx {step: $step})
RETURN t.id AS id
