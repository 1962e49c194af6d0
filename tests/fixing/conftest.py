from tests.outside.fixtures import github  # noqa: F401
