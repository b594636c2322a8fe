// Who holds a lock. `heartbeats` rises each time that the holder takes the lock again. A server
// that does not count page hits gives no rows.
SHOW TRANSACTIONS YIELD metaData, status, pageHits
WHERE metaData.txsift_lock AND status = 'Running' AND pageHits > 0
RETURN metaData.txsift_writer AS writer, pageHits AS heartbeats
