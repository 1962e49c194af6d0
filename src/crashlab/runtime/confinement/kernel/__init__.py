"""Confinement by the Linux kernel. It runs on the Python that crashlab does."""
