"""Self-contained HTML reports of a run and of a backtest. The markup is in templates/."""
