// The lock holder's sign of life, by the server's own clock.
WITH $tag AS tag
CALL tx.setMetaData(tag {.*, txsift_seen: datetime.realtime().epochMillis})
