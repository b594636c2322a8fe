"""The experiments of the two papers, on the loaded graph. See docs/explanation/papers.md."""
