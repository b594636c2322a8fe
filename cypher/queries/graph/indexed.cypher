// A graph that the offline importer wrote now has its indexes.
MATCH (g:TxsiftGraph)
REMOVE g.imported
