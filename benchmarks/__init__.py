"""txsift beside its alternatives. docs/reference/benchmarks.md has the method and the figures."""
