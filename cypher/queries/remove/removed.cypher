// All that `txsift remove` has taken out. Some of it may have been loaded again since.
MATCH (removed:TxsiftRemoved)
RETURN removed.keys AS keys, removed.columns AS columns, removed.before AS before
