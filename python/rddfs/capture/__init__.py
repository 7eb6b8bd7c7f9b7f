"""Carrying functions, classes and records to other processes, and naming them for the cache."""
