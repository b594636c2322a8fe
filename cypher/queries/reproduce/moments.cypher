// The mean and standard deviation, over all transactions, of the features at positions $columns.
MATCH (t:Tx)
WITH t.features AS features
UNWIND $columns AS column
WITH column, features[column] AS value
RETURN column, avg(value) AS mean, stDevP(value) AS deviation
