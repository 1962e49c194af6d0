"""The monitor, the GitHub watcher and the report site. Private: commands and routes are the interface."""
