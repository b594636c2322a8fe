"""Files and explorers, through checked tables, into the graph."""
