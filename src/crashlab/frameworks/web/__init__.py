"""Web frameworks, as the hosts of agents."""
