// Every address once, in the order of its index.
MATCH (a:Add) WHERE a.address IS NOT NULL
RETURN DISTINCT a.address AS address ORDER BY address
