"""The Python half of the engine: what runs in drivers and workers."""
