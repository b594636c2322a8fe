// The format marker, and the node that writers lock.
MERGE (g:TxsiftGraph {name: 'txsift'})
ON CREATE SET g.format = $format
MERGE (g)-[:LOCKED_BY]->(:TxsiftLock)
