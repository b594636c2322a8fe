// Blocks until no other open transaction has written this node.
MATCH (lock:TxsiftLock)
SET lock.held = true
WITH $tag AS tag
CALL tx.setMetaData(tag {.*, txsift_seen: datetime.realtime().epochMillis})
