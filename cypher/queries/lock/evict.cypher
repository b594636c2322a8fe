// Rolls back a writer's lock, and the steps that it was in the middle of.
SHOW TRANSACTIONS YIELD transactionId AS id, metaData
WHERE metaData.txsift_writer = $writer
TERMINATE TRANSACTIONS id YIELD message
RETURN message
