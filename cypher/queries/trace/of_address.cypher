// Some of an address's transactions, from its newest steps.
MATCH (a:Add {address: $address}) USING INDEX a:Add(address)
WITH a ORDER BY a.step DESC
MATCH (a)-[:IN|OUT]-(t)
WITH DISTINCT t LIMIT $most
RETURN collect(t.hash) AS hashes
