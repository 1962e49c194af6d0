"""The HTTP side of the monitor: the dashboard, the API and the metrics."""

from .app import create_app

__all__ = ["create_app"]
