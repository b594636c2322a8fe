// What the desk looks reviews up by.
CREATE INDEX txsift_review_key IF NOT EXISTS FOR (r:TxsiftReview) ON (r.key);
CREATE INDEX txsift_review_tx IF NOT EXISTS FOR (r:TxsiftReview) ON (r.tx);
