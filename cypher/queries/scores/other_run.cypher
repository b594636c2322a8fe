// A run other than $run that has scored these steps, if their first transactions show one.
UNWIND $steps AS step
CALL (step) { MATCH (t:Tx {step: step}) RETURN t.run AS run LIMIT 1000 }
WITH run WHERE run <> $run
RETURN run LIMIT 1
