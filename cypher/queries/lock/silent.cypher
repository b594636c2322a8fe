// The lock holders that have given no sign of life for this long.
SHOW TRANSACTIONS YIELD metaData
WHERE metaData.txsift_seen < datetime.realtime().epochMillis - $milliseconds
RETURN metaData.txsift_writer AS writer
