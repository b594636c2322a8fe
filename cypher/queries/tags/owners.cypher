// The tags of these addresses, and of their wallets, as [name, category].
RETURN COLLECT {
  UNWIND $addresses AS address
  MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address)
  WITH address, collect([tag.name, tag.category, false]) AS tags
  RETURN [address, tags]
} AS own, COLLECT {
  UNWIND $addresses AS address
  MATCH (member:Member {address: address})-[:IN_WALLET]->(wallet) USING INDEX member:Member(address)
  WITH wallet, collect(address) AS members
  WHERE COUNT { (wallet)<-[:REACHES]-() } > 0
  RETURN [members, COLLECT { MATCH (wallet)<-[:REACHES]-(tag) RETURN DISTINCT [tag.name, tag.category] }]
} AS wallets
