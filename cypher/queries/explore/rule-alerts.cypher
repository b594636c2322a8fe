// The rules' alerts, newest first
// Transactions without a label that touch an illicit tag or transaction, or whose money is from one.
MATCH (g:TxsiftGraph) WHERE g.window_days IS NOT NULL
CALL (g) { MATCH (t:Tx) WHERE t.rule IS NOT NULL RETURN DISTINCT t }
WITH t WHERE t.context IS NULL AND NOT (t:Illicit|Licit)
WITH t ORDER BY t.time DESC, t.id
LIMIT 20  // limit: how many to list
RETURN t.id AS tx, t.step AS step, t.value AS satoshis, t.rule AS rule, t.score AS score, t AS picture
