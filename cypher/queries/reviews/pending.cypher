// The transactions with a review that has yet to reach their label.
MATCH (review:TxsiftReview {pending: true})
RETURN collect(DISTINCT review.tx) AS keys
