// The rules' alerts on transactions that have no label and are more than context.
MATCH (t:Tx) WHERE t.rule IS NOT NULL AND t.context IS NULL AND NOT (t:Illicit|Licit)
RETURN count(*) AS alerts
