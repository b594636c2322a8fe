// Up to $most transactions of an address, from its newest steps. Those labelled illicit come first.
MATCH (a:Add {address: $address}) USING INDEX a:Add(address)
WITH a ORDER BY a.step DESC
MATCH (a)-[edge:IN|OUT]-(t)
WITH edge, t LIMIT 20000
WITH t, collect(type(edge)) AS sides ORDER BY t:Illicit DESC, t.step DESC, t.time DESC, t.id LIMIT $most
RETURN t.id AS id, t.step AS step, t.time AS time, t.value AS value, t.score AS score,
       'IN' IN sides AS sends, CASE WHEN t:Illicit THEN 'illicit' WHEN t:Licit THEN 'licit' END AS label
