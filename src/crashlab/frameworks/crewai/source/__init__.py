"""What is read from the source of a CrewAI project."""
