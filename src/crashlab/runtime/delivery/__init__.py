"""Where events go: to a server, to the file of `crashlab run`, or to the user's own terminal."""
