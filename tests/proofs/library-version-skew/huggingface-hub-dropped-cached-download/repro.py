# /// script
# requires-python = "==3.12.*"
# dependencies = ["diffusers==0.27.2", "huggingface-hub==0.26.0"]
#
# [tool.uv]
# exclude-newer = "2024-10-25T00:00:00Z"
# ///
import os

os.environ["HF_HUB_OFFLINE"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def load():
    from diffusers.utils import dynamic_modules_utils

    return dynamic_modules_utils


assert callable(load().check_imports)
