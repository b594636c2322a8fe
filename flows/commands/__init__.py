"""The commands, one module a group. Each imports its work only when it runs."""
