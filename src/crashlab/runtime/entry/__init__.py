"""The one folder that a launched program gets on its path. It offers crashlab and nothing else."""
