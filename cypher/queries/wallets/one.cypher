// The wallet of an address, which is that address alone if it was never spent with another.
WITH COLLECT {
  MATCH (asked:Member {address: $address})-[:IN_WALLET]->(wallet) USING INDEX asked:Member(address)
  MATCH (wallet)<-[:IN_WALLET]-(member)
  RETURN member.address ORDER BY member.address
} AS members
WITH CASE members WHEN [] THEN [$address] ELSE members END AS addresses
CALL (addresses) {
  UNWIND addresses AS address
  MATCH (a:Add {address: address})-[edge:IN|OUT]-(t) USING INDEX a:Add(address)
  WITH t, sum(CASE WHEN edge:OUT THEN edge.value ELSE -edge.value END) AS gain
  RETURN count(*) AS transactions, min(t.time) AS first, max(t.time) AS last,
         sum(CASE WHEN gain > 0 THEN gain END) AS received, sum(CASE WHEN gain < 0 THEN -gain END) AS sent
}
RETURN addresses, transactions, first, last, received, sent, COLLECT {
  UNWIND addresses AS address
  MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address)
  RETURN tag {.address, .name, .category, .source} ORDER BY tag.address, tag.source
} AS tags
