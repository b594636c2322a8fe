// The own tags of these addresses, as [address, category, when it became known].
UNWIND $addresses AS address
MATCH (tag:Tag {address: address}) USING INDEX tag:Tag(address)
RETURN collect([address, tag.category, coalesce(tag.known, tag.recorded)]) AS rows
