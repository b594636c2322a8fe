// Blocks until no other open transaction has written this node.
MATCH (lock:TxsiftLock)
SET lock.held = true
