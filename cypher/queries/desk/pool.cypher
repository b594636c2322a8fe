// A step's $most highest scores, and the transactions $ids, as [id, score, whether it has a label].
CALL () {
  MATCH (t:Tx {step: $step}) WHERE t.context IS NULL
  RETURN t ORDER BY coalesce(t.score, -1) DESC, t.id LIMIT $most
  UNION
  UNWIND $ids AS id MATCH (t:Tx {id: id}) RETURN t
}
RETURN collect([t.id, t.score, t:Illicit|Licit]) AS rows
