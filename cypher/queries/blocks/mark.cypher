// A followed block is 'loading', 'loaded' or 'orphaned'. Its height is then 'wanted' until the block
// that replaces it comes.
MERGE (b:TxsiftBlock {height: $height})
SET b.hash = $hash, b.time = $time, b.state = $state
