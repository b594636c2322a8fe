// The wallets of these addresses, with the categories of their tags, and the addresses' own tags.
RETURN COLLECT {
  UNWIND $addresses AS address
  MATCH (member:Member {address: address})-[:IN_WALLET]->(wallet) USING INDEX member:Member(address)
  WITH wallet, collect([address, member.since]) AS members
  RETURN [elementId(wallet), wallet.id, wallet.size,
          COLLECT { MATCH (wallet)<-[:REACHES]-(tag) RETURN DISTINCT tag.category }, members]
} AS wallets, COLLECT {
  UNWIND $addresses AS address
  MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address)
  WITH address, collect(tag.category) AS categories
  RETURN [address, categories]
} AS tagged
