// The wallet of an address
// The addresses that were spent together with it: up to 100, those with a tag first.
WITH null AS key  // address: in quotes; by default one in a tagged wallet
CALL (key) {  // without its LIMIT 1, Neo4j would test for null only after a scan
  MATCH (m:Member)-[:IN_WALLET]->(wallet) WHERE m.address IN [key, toLower(key)] RETURN wallet
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH ()-[:REACHES]->(wallet) RETURN wallet
  UNION ALL WITH key LIMIT 1 WHERE key IS NULL MATCH (wallet:Wallet) RETURN wallet
}
WITH wallet LIMIT 1
CALL (wallet) {
  MATCH (wallet)<-[:REACHES]-(tag) WITH DISTINCT tag.address AS address LIMIT 100
  MATCH (member:Member {address: address}) RETURN member
  UNION
  MATCH (wallet)<-[:IN_WALLET]-(member) RETURN member LIMIT 100
}
WITH wallet, member, COLLECT { MATCH (tag:Tag {address: member.address}) RETURN tag } AS tags
ORDER BY size(tags) DESC, member.address LIMIT 100
RETURN member.address AS address, wallet.size AS wallet_size,
       [tag IN tags | tag.name + ' (' + tag.category + ')'] AS tags, [wallet, member] + tags AS picture
