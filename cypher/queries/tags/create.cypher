// A row is [address, name, category, reference, known]. The rules are to be applied anew.
MERGE (:TxsiftCheck {everything: true})
WITH count(*) AS queued
UNWIND $rows AS row
CREATE (tag:Tag {
  address: row[0], name: row[1], category: row[2], illicit: row[2] IN $illicit, source: $source,
  reference: row[3], known: row[4], recorded: $now
})
WITH tag, row
MATCH (member:Member {address: row[0]})-[:IN_WALLET]->(wallet) USING INDEX member:Member(address)
CREATE (tag)-[:REACHES]->(wallet)
