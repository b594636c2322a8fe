// Terminates a writer's transactions: its lock, and any step that it has not finished writing.
SHOW TRANSACTIONS YIELD transactionId AS id, metaData
WHERE metaData.txsift_writer = $writer
TERMINATE TRANSACTIONS id YIELD message
RETURN message
