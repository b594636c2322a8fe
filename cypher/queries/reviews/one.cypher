// The transaction of a review.
MATCH (review:TxsiftReview {key: $key})
RETURN review.tx AS tx
