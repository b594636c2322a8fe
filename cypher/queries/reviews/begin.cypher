// Notes the number that a review's record is about to get, so that a crash cannot double it.
MATCH (review:TxsiftReview {key: $key})
SET review.record = $record
