"""What a function may change, lowered or not, and so what may be assumed of it."""
