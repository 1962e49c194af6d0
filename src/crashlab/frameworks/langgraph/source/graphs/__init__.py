"""Each graph of a project, recovered from the calls that build, compile and run it."""
