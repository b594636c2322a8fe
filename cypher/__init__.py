"""The graph: its queries, the driver and the local Neo4j server."""
