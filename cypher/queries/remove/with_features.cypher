// The transactions of a step that have a value in any feature column.
MATCH (t:Tx {step: $step}) WHERE t.features IS NOT NULL
RETURN collect(t.id) AS ids
