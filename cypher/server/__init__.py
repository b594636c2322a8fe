"""The workspace's own Neo4j server."""
