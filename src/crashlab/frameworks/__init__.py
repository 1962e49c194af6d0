"""All that is known of each framework, in a folder of its own. Nothing lists the folders: they are found.

A folder has any of these parts, each a module or a package of modules:

- `facts` declares its facts as `FactType`s. It imports only the model, so that rules can be checked cheaply.
- `tracebacks` says what its frames and messages mean.
- `recording` draws facts from the runtime's events.
- `source` has its `Support` for the interpreter, and its `Finder`s. It loads only when a project is read.
"""
