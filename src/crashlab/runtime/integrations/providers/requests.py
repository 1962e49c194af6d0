"""The OpenAI and Anthropic SDKs, which share one design: the settings of each request."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from crashlab.runtime import model_requests
from crashlab.runtime.log import Shield
from crashlab.runtime.patching import expect, part, replace

_LAST_MESSAGES = 8
_shield = Shield("recording a model request")


def hook(module: ModuleType) -> None:
    client = part(module, "BaseClient")
    original = expect(client, "_build_request", "self", "options")

    def _build_request(self: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        with _shield:
            _note(options.json_data)
        return original(self, options, *args, **kwargs)

    replace(client, "_build_request", _build_request)


def _note(body: Any) -> None:
    if not isinstance(body, dict):
        return
    # The end of the history is enough to tell whose request this is.
    ends = {
        key: body[key][-_LAST_MESSAGES:] for key in ("messages", "input") if isinstance(body.get(key), list)
    }
    if (shape := model_requests.shape_of({**body, **ends})) is not None:
        shape["calls"] = [answer for message in shape.pop("messages") for answer in message["answers"]]
        model_requests.recent.append(shape)
