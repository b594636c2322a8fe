// Rows of flows.desk.alerts: the transactions $ids or else the alerts, those with a review, and the
// $most newest verdicts. Unless a data set has labelled it, each gets the keys of its group.
CALL () {
  UNWIND $ids AS id MATCH (t:Tx {id: id}) RETURN t
  UNION
  UNWIND CASE WHEN $ids IS NULL THEN [1] END AS everything
  CALL () {
    MATCH (t:Tx) WHERE t.step IS NOT NULL AND t.reasons IS NOT NULL AND t.alert RETURN t
    UNION ALL
    MATCH (t:Tx) WHERE t.rule IS NOT NULL AND t.context IS NULL RETURN t
    UNION ALL
    MATCH (record:LabelRecord) WHERE NOT record.published
    WITH record ORDER BY coalesce(record.recorded, 0) DESC LIMIT $most
    MATCH (record)-[:LABELS]->(t) WHERE t.corrected RETURN t
    UNION ALL
    MATCH (review:TxsiftReview)
    CALL (review) { MATCH (t:Tx {id: review.tx}) RETURN t UNION MATCH (t:Tx {hash: review.tx}) RETURN t }
    RETURN t
  }
  RETURN t
}
WITH t, t.corrected IS NOT NULL OR NOT t:Illicit|Licit AS open
OPTIONAL CALL (t, open) {
  WITH t WHERE open AND t.coinjoin IS NULL
  MATCH (t)<-[:IN]-(a)
  WITH min(a.address) AS address
  OPTIONAL MATCH (member:Member {address: address})-[:IN_WALLET]->(wallet) USING INDEX member:Member(address)
  RETURN coalesce(wallet.id, address) AS wallet
}
// A peeling chain: each has one parent, which pays two.
WITH t, wallet, reduce(chain = [t], hop IN CASE WHEN open THEN range(1, 3) ELSE [] END | chain + COLLECT {
  WITH chain[hop - 1] AS child WHERE child IS NOT NULL
  MATCH (child)<-[:FLOWS_TO]-(parent)
  WHERE coalesce(size(child.spends), COUNT { (child)<-[:FLOWS_TO]-() }) = 1
    AND coalesce(parent.output_count = 2, COUNT { (parent)-[:FLOWS_TO]->() } <= 2)
    AND coalesce(2 * child.value > parent.value, true)
  RETURN parent LIMIT 1
}) AS chain
RETURN [
  t.id, t.step, t.time, t.value, t.score, coalesce(t.alert, false), t.rule IS NOT NULL,
  coalesce(t.rule_categories, []),
  CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' ELSE 'open' END,
  CASE WHEN t.corrected THEN coalesce(t.label_known, 0) END, wallet, [one IN chain[1..] | one.id]
]
