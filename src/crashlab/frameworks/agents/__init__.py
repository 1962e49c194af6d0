"""What holds for the run of any agent, whichever framework drives it."""
