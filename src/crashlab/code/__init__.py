"""One module resolver and one interpreter for Python source, which is parsed and never imported or run.

Nothing here knows a framework: each describes itself in a `Library` and an `Assembly`.
"""
