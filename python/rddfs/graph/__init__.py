"""A script's steps: building them, telling the engine of them, and running actions."""
