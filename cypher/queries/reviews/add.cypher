// Creating a node takes no lock that a load could hold. A retry creates no second one.
MERGE (review:TxsiftReview {key: $review.key})
ON CREATE SET review = $review, review.changed = timestamp()
