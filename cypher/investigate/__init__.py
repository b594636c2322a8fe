"""Tags, wallets, tracing and the rules that need no model (docs/explanation/tracing.md)."""
