"""Makes `import crashlab` load the package that this file is part of, without what lies beside it."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location

_package = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_spec = spec_from_file_location("crashlab", os.path.join(_package, "__init__.py"))
assert _spec is not None and _spec.loader is not None
sys.modules["crashlab"] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["crashlab"])
