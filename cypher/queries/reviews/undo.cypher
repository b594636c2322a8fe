// A verdict that is undone is pending again, until its record is taken back.
MATCH (review:TxsiftReview {key: $key})
SET review.undone_by = coalesce(review.undone_by, $author),
    review.pending = review.decision <> 'later', review.changed = timestamp()
RETURN review {.key, .tx, .decision, .author, .time, .undone_by} AS review
