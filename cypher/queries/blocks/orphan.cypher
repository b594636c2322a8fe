// Marks the blocks from height $fork on as orphaned, and lists all that are still to be taken out.
MATCH (b:TxsiftBlock)
WHERE b.state = 'orphaned' OR b.height >= $fork AND b.state <> 'wanted'
SET b.state = 'orphaned'
RETURN b.height AS height, b.hash AS hash, b.time AS time ORDER BY height DESC
