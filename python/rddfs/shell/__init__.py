"""Running other programs on a partition, and judging how they ended."""
