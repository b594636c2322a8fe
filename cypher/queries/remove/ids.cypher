// The transactions of a step.
MATCH (t:Tx {step: $step})
RETURN collect(t.id) AS ids
