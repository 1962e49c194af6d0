"""What a project's source shows."""
