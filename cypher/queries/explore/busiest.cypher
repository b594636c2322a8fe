// The busiest addresses
// Ranked by their number of edges within one step. Those with fewer than three are left out.
MATCH (a:Add) WHERE a.degree IS NOT NULL
WITH a ORDER BY a.degree DESC, a.address, a.step
LIMIT 20  // limit: how many to list
RETURN a.address AS address, a.step AS step,
       COUNT { (a)<-[:OUT]-() } AS receives, COUNT { (a)-[:IN]->() } AS spends,
       COUNT { MATCH (a)-[:IN|OUT]-(t) WHERE t:Illicit RETURN DISTINCT t } AS illicit,
       a.risk AS risk, COLLECT { MATCH edge = (a)-[:IN|OUT]-() RETURN edge LIMIT 5 } AS picture
