// How many transactions each of these files has labelled.
MATCH (record:LabelRecord)-[:LABELS]->(t)
WHERE record.path IN $paths
RETURN record.path AS path, count(DISTINCT t) AS labelled
