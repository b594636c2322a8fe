// The review has reached the label, unless it was undone meanwhile. The first SET takes its lock.
MATCH (review:TxsiftReview {key: $key})
SET review.changed = timestamp()
SET review.pending = (review.undone_by IS NOT NULL) <> $undone
