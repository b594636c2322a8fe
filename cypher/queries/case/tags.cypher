// The tags of these addresses and, for one that has none, a few of each category in its wallet.
UNWIND $addresses AS address
CALL (address) {
  MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address)
  RETURN tag, false AS inferred
  UNION ALL
  MATCH (member:Member {address: address})-[:IN_WALLET]->()<-[:REACHES]-(tag)
  USING INDEX member:Member(address)
  WHERE NOT EXISTS { MATCH (own:Tag {address: address}) USING INDEX own:Tag(address) }
  WITH tag ORDER BY tag.name, tag.address
  WITH tag.category AS category, collect(tag)[..3] AS tags
  UNWIND tags AS tag RETURN tag, true AS inferred
}
WITH tag, min(inferred) AS inferred ORDER BY tag.illicit DESC, tag.name, tag.address LIMIT $most
RETURN tag {.address, .name, .category, .source, .reference, .known, .recorded, inferred: inferred} AS tag
