// Makes room for new feature columns in all of a dated step's lists.
MATCH (t:Tx {step: $step})
WHERE size(t.features) < $count
SET t.features = t.features + [_ IN range(size(t.features), $count - 1) | NaN]
