// The transaction of a review.
MATCH (review:Review {key: $key})
RETURN review.tx AS tx
