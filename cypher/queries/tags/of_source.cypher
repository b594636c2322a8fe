// The stored tags of one list.
MATCH (tag:Tag {source: $source})
RETURN [tag.address, tag.name, tag.category, tag.reference, tag.known]
