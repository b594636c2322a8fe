// Who holds a lock. `signs` rises each time that the holder takes it again.
SHOW TRANSACTIONS YIELD metaData, status, pageHits
WHERE metaData.txsift_lock AND status = 'Running'
RETURN metaData.txsift_writer AS writer, pageHits AS signs
