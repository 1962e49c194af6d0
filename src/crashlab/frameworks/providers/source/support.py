"""Which calls go to a provider's SDK."""

import re

from crashlab.code.call_trace import Call
from crashlab.code.library import Library
from crashlab.code.program import Assembly
from crashlab.frameworks.support import Support

_SDK_CALL = re.compile(r"(?:openai|anthropic)\.[\w.]+\.(?:create|parse|stream)|litellm\.a?completion")


class Clients(Assembly):
    def calls_model(self, call: Call) -> bool:
        return bool(_SDK_CALL.fullmatch(call.path))


SUPPORT = Support(
    Library(
        packages=("openai", "anthropic"),
        mentions=("openai", "anthropic"),
        central_calls=("stream",),
        local_calls=("create", "parse", "AsyncOpenAI", "AsyncAnthropic"),
    ),
    assembly=Clients,
)
