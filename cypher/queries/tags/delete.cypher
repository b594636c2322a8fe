// These addresses' tags from one list. The rules are to be applied anew.
MERGE (:TxsiftCheck {everything: true})
WITH count(*) AS queued
UNWIND $addresses AS address
MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address)
WHERE tag.source = $source
DETACH DELETE tag
