# /// script
# requires-python = "==3.12.*"
# dependencies = ["packaging==24.2"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# override-dependencies = ["packaging==23.2"]
# ///
from packaging.licenses import canonicalize_license_expression

assert canonicalize_license_expression("mit") == "MIT"
