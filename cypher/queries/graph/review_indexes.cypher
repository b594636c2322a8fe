// What the desk looks reviews up by.
CREATE INDEX txsift_review_key IF NOT EXISTS FOR (r:Review) ON (r.key);
CREATE INDEX txsift_review_tx IF NOT EXISTS FOR (r:Review) ON (r.tx);
