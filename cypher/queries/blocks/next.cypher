// The height at which to go on, and the earliest time of any followed block.
MATCH (b:TxsiftBlock)
RETURN coalesce(min(CASE WHEN b.state <> 'loaded' THEN b.height END), max(b.height) + 1) AS height,
       min(b.time) AS since
