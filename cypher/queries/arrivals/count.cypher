// The number of a step's transactions, but for those that are only context.
MATCH (t:Tx {step: $step}) WHERE t.context IS NULL
RETURN count(*) AS count
