"""From the graph to subgraphs, models, scores and reports."""
