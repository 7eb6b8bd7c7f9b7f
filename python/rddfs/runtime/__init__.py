"""What drivers and workers run: scripts, plans, pickles, and the socket to the engine."""
