// Every tag, in the order of its index.
MATCH (tag:Tag) WHERE tag.address IS NOT NULL
WITH tag ORDER BY tag.address
RETURN [tag.address, tag.name, tag.category, tag.source, tag.reference, tag.known]
