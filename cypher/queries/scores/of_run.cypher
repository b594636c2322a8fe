// A transaction's score, if this run gave it.
MATCH (t:Tx {hash: $hash}) WHERE t.run = $run AND t.score IS NOT NULL
RETURN t.score AS score, t.alert AS alert, t.reasons AS reasons
