// A row is [a transaction's id, the element id of one of its records].
UNWIND $rows AS row
MATCH (t:Tx {id: row[0]})
MATCH (record) WHERE elementId(record) = row[1]
CREATE (record)-[:LABELS]->(t)
