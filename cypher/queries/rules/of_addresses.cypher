// The transactions of these addresses.
UNWIND $addresses AS address
MATCH (a:Add {address: address})-[:IN|OUT]-(t) USING INDEX a:Add(address)
RETURN DISTINCT t.hash AS hash
