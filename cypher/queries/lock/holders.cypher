// Who holds a lock. `signs` rises each time that the holder takes it again; a server that does not
// count page hits lists nobody.
SHOW TRANSACTIONS YIELD metaData, status, pageHits
WHERE metaData.txsift_lock AND status = 'Running' AND pageHits > 0
RETURN metaData.txsift_writer AS writer, pageHits AS signs
