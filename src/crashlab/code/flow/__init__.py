"""Following one value backwards, from an expression to each place where it can have been born.

The interpreter runs forwards and forgets where a constant came from. This asks the opposite question, on
demand, with the interpreter's imports and trace. What cannot be followed ends in an `unknown` way, so that
a list of ways is never mistaken for a complete one. Frameworks add what they know as `Passages`.
"""
