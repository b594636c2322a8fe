// The height from which every block up to the newest followed one is loaded and none of it removed.
MATCH (block:TxsiftBlock {state: 'loaded'})
WHERE NOT EXISTS {
  MATCH (removed:TxsiftRemoved) WHERE size(removed.keys) > 0 OR removed.before > block.time
}
WITH block.height AS height ORDER BY height DESC
WITH collect(height) AS heights
RETURN last([i IN range(0, size(heights) - 1) WHERE heights[i] = heights[0] - i | heights[i]]) AS height
