// The orphaned transactions that are in the graph again.
MATCH (orphan:TxsiftOrphan)
MATCH (t:Tx {hash: orphan.hash})
RETURN t.id AS id, t.step AS step, properties(orphan) AS kept
