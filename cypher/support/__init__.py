"""Helpers that every package uses: atomic files, threads and ports."""
