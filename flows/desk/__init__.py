"""The review desk: a queue of alerts, their evidence, verdicts, and the same as a JSON API."""
