// The newest blocks up to a server's tip that may have transactions in the graph.
MATCH (b:TxsiftBlock) WHERE b.height <= $tip AND b.state IN ['loading', 'loaded']
RETURN b.height AS height, b.hash AS hash ORDER BY height DESC LIMIT $most
