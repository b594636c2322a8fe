// What a graph of dated transactions needs before its first batch.
CREATE INDEX txsift_tx_time IF NOT EXISTS FOR (t:Tx) ON (t.time);
CREATE INDEX txsift_tx_unscored IF NOT EXISTS FOR (t:Tx) ON (t.unscored, t.time);
CREATE INDEX txsift_tx_unissued IF NOT EXISTS FOR (t:Tx) ON (t.unissued);
CREATE INDEX txsift_tx_alerts IF NOT EXISTS FOR (t:Tx) ON (t.step, t.reasons);
CREATE INDEX txsift_tx_hops IF NOT EXISTS FOR (t:Tx) ON (t.hops);
CREATE INDEX txsift_awaited IF NOT EXISTS FOR (w:TxsiftAwaited) ON (w.parent);
CREATE INDEX txsift_block IF NOT EXISTS FOR (b:TxsiftBlock) ON (b.height);
CREATE INDEX txsift_busy_in IF NOT EXISTS FOR ()-[e:IN]-() ON (e.address, e.time);
CREATE INDEX txsift_busy_out IF NOT EXISTS FOR ()-[e:OUT]-() ON (e.address, e.time);
CALL db.awaitIndex('txsift_tx_time', 86400);
CALL db.awaitIndex('txsift_tx_unscored', 86400);
CALL db.awaitIndex('txsift_tx_unissued', 86400);
CALL db.awaitIndex('txsift_tx_alerts', 86400);
CALL db.awaitIndex('txsift_tx_hops', 86400);
CALL db.awaitIndex('txsift_awaited', 86400);
CALL db.awaitIndex('txsift_block', 86400);
CALL db.awaitIndex('txsift_busy_in', 86400);
CALL db.awaitIndex('txsift_busy_out', 86400);
