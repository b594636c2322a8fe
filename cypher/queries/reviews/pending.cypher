// The transactions with a review that has yet to reach their label.
MATCH (review:Review {pending: true})
RETURN collect(DISTINCT review.tx) AS keys
