"""After a crash: the shapes of the values in the app's frames, and the replies that they came from.

All comparing of contents happens here, inside the process. Only its outcome is put in the event.
"""
