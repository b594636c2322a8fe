// A row has a wallet's `id` and `size`, its new `addresses`, those of them that are `tagged`, and
// the `nodes` of the wallets that it is made of, largest first.
CALL () {
  UNWIND $new AS row
  CREATE (wallet:Wallet)
  RETURN row, wallet
  UNION ALL
  UNWIND $grown AS row
  MATCH (wallet) WHERE elementId(wallet) = row.nodes[0]
  CALL (row, wallet) {
    UNWIND row.nodes[1..] AS node
    MATCH (smaller) WHERE elementId(smaller) = node
    FOREACH (member IN [(smaller)<-[:IN_WALLET]-(member) | member] |
      SET member.since = CASE WHEN member.since > row.time THEN member.since ELSE row.time END
      CREATE (member)-[:IN_WALLET]->(wallet))
    FOREACH (tag IN [(smaller)<-[:REACHES]-(tag) | tag] | CREATE (tag)-[:REACHES]->(wallet))
    DETACH DELETE smaller
  }
  RETURN row, wallet
}
SET wallet.id = row.id, wallet.size = row.size
FOREACH (address IN row.addresses |
  CREATE (:Member {address: address, since: row.time})-[:IN_WALLET]->(wallet))
WITH row, wallet
UNWIND row.tagged AS address
MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address)
CREATE (tag)-[:REACHES]->(wallet)
