"""Self-contained HTML reports: the pieces of a page, and the report of a run."""
