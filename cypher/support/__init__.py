"""What every package needs: atomic files, threads and ports."""
