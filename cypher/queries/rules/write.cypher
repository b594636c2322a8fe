// A row is [hash, illicit share, its hops, the rules' alert, its categories]. A transaction whose
// exposure has changed has the rules applied to its children.
UNWIND $rows AS row
MATCH (t:Tx {hash: row[0]})
WITH t, row, coalesce(t.exposure, 0) <> coalesce(row[1], 0)
             OR coalesce(t.exposure_hops, 0) <> coalesce(row[2], 0) AS changed
SET t.rule_unissued = CASE WHEN row[3] IS NOT NULL AND (t.rule IS NULL OR t.rule_unissued) THEN true END
SET t.exposure = row[1], t.exposure_hops = row[2], t.rule = row[3], t.rule_categories = row[4]
WITH t WHERE changed
MATCH (t)-[:FLOWS_TO]->(child)
WITH collect(DISTINCT child.id) AS ids WHERE size(ids) > 0
CREATE (:TxsiftCheck {ids: ids})
