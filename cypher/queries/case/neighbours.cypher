// For each of $ids, up to $most of its parents and of its children, the most suspicious first.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
UNWIND [-1, 1] AS side
CALL (t, side) {
  MATCH (t)-[edge:FLOWS_TO]-(other) WHERE (startNode(edge) = t) = (side = 1)
  WITH edge, other
  ORDER BY other:Illicit DESC, other.rule IS NULL, coalesce(other.score, 0) DESC, edge.value DESC, other.id
  RETURN count(*) AS count, collect([other, edge.value])[..$most] AS links
}
RETURN id, side, count, [link IN links | head([other IN [link[0]] | [
  other.id, link[1], other.score,
  CASE WHEN other:Illicit THEN 'illicit' WHEN other:Licit THEN 'licit'
       WHEN other.alert OR other.rule IS NOT NULL THEN 'alert' ELSE 'unlabelled' END,
  CASE side WHEN 1 THEN EXISTS { (other)-[:FLOWS_TO]->() } ELSE EXISTS { (other)<-[:FLOWS_TO]-() } END
]])] AS links
