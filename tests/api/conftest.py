from tests.lab.conftest import index, pythons, shop  # noqa: F401
from tests.monitor.conftest import launch, own_webhook  # noqa: F401
from tests.outside.fixtures import data, github  # noqa: F401
