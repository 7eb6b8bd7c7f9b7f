"""The socket to the engine, and what is said on it."""
