"""What the monitor and `txsift follow` are made of: the inbox, new blocks and issued alerts."""
