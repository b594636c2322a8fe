// The transactions whose reviews are pending or have changed $since, in milliseconds by Neo4j's clock.
MATCH (review:TxsiftReview) WHERE review.pending OR review.changed >= $since
RETURN collect(DISTINCT review.tx) AS keys
