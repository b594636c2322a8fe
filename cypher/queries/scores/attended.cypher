// A transaction, what it spends and pays, and the neighbours that MAGNN attended to, for Browser.
// $shown is [id, addresses, neighbours' ids]. Those come first. Of an address's other
// transactions, only those neighbours are shown.
WITH $shown AS shown
MATCH own = (t:Tx {id: shown[0]})-[:IN|OUT|FLOWS_TO*0..1]-(near)
OPTIONAL MATCH onward = (other:Tx)-[:IN|OUT]-(near:Add) WHERE other.id IN shown[2]
RETURN own, onward
ORDER BY coalesce(near.address IN shown[1], false) DESC, onward IS NULL
LIMIT 50
