// The alerts of one run in a dated step that have no verdict.
MATCH (t:Tx) USING INDEX t:Tx(step, reasons)
WHERE t.step = $step AND t.reasons IS NOT NULL AND t.run = $run AND t.corrected IS NULL
RETURN t.id AS id, t.score AS score
