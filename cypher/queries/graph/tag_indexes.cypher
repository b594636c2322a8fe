// What tags, wallets and the rules need before their first node.
CREATE INDEX txsift_tag_address IF NOT EXISTS FOR (g:Tag) ON (g.address);
CREATE INDEX txsift_tag_source IF NOT EXISTS FOR (g:Tag) ON (g.source);
CREATE INDEX txsift_tag_illicit IF NOT EXISTS FOR (g:Tag) ON (g.illicit);
CREATE INDEX txsift_member IF NOT EXISTS FOR (m:Member) ON (m.address);
CREATE INDEX txsift_joined IF NOT EXISTS FOR (j:TxsiftJoined) ON (j.address);
CREATE INDEX txsift_tx_exposure IF NOT EXISTS FOR (t:Tx) ON (t.exposure);
CREATE INDEX txsift_tx_rule IF NOT EXISTS FOR (t:Tx) ON (t.rule);
CREATE INDEX txsift_tx_rule_unissued IF NOT EXISTS FOR (t:Tx) ON (t.rule_unissued);
CALL db.awaitIndex('txsift_tag_address', 86400);
CALL db.awaitIndex('txsift_tag_source', 86400);
CALL db.awaitIndex('txsift_tag_illicit', 86400);
CALL db.awaitIndex('txsift_member', 86400);
CALL db.awaitIndex('txsift_joined', 86400);
CALL db.awaitIndex('txsift_tx_exposure', 86400);
CALL db.awaitIndex('txsift_tx_rule', 86400);
CALL db.awaitIndex('txsift_tx_rule_unissued', 86400);
