"""The faults that a recovered graph shows, one module for each family."""
