"""The experiments of the two papers, on whatever graph is loaded. See docs/papers.md."""
