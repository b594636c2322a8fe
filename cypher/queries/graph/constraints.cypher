// What must exist before the first step is written.
CREATE CONSTRAINT txsift_tx_id IF NOT EXISTS FOR (t:Tx) REQUIRE t.id IS UNIQUE;
CREATE CONSTRAINT txsift_step IF NOT EXISTS FOR (s:TxsiftStep) REQUIRE s.step IS UNIQUE;
CREATE CONSTRAINT txsift_graph IF NOT EXISTS FOR (g:TxsiftGraph) REQUIRE g.name IS UNIQUE;
CREATE CONSTRAINT txsift_totals IF NOT EXISTS FOR (a:AddTotals) REQUIRE a.address IS UNIQUE;
CREATE INDEX txsift_tx_step IF NOT EXISTS FOR (t:Tx) ON (t.step);
CALL db.awaitIndex('txsift_tx_step', 86400);
