// Those of these numbered steps that are new, or whose scores were cleared.
UNWIND $steps AS step
WITH step WHERE EXISTS { MATCH (t:Tx {step: step}) WHERE t.score IS NULL }
RETURN step ORDER BY step
