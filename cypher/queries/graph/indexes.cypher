// Look-ups that a first load does without: building an index at once beats growing it.
CREATE INDEX txsift_add_address IF NOT EXISTS FOR (a:Add) ON (a.address);
CREATE INDEX txsift_tx_hash IF NOT EXISTS FOR (t:Tx) ON (t.hash);
CREATE INDEX txsift_tx_score IF NOT EXISTS FOR (t:Tx) ON (t.score);
CREATE INDEX txsift_add_degree IF NOT EXISTS FOR (a:Add) ON (a.degree);
CREATE INDEX txsift_add_idle IF NOT EXISTS FOR (a:Add) ON (a.step, a.idle);
CALL db.awaitIndex('txsift_add_idle', 86400);
CALL db.awaitIndex('txsift_add_address', 86400);
CALL db.awaitIndex('txsift_add_degree', 86400);
CALL db.awaitIndex('txsift_tx_hash', 86400);
CALL db.awaitIndex('txsift_tx_score', 86400);
// Neo4j makes a commit of each new property name, which would pass for a change of the data.
UNWIND ['alert', 'run', 'reasons', 'risk', 'unissued', 'unscored', 'hindsight', 'score_commits'] AS name
CALL db.createProperty(name);
