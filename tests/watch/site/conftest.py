from tests.outside.fixtures import data  # noqa: F401
