// A row is the element ids of a node and of the one that its NEXT comes from, or null for none.
UNWIND $rows AS row
MATCH (a) WHERE elementId(a) = row[0]
FOREACH (next IN [()-[next:NEXT]->(a) | next] | DELETE next)
WITH a, row
MATCH (last) WHERE elementId(last) = row[1]
CREATE (last)-[:NEXT]->(a)
