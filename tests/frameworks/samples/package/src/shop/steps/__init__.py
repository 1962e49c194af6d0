from .approval import *  # noqa: F403
