"""Reading the exceptions in OpenTelemetry spans and logs. Needs opentelemetry-proto."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from msgspec import Struct
from msgspec.structs import replace
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from crashlab.model import Crash, Environment, InputError, Version

from .assembly import assemble
from .reading import read_text
from .tree import ExceptionTree

Signal = Literal["traces", "logs"]

_TRACEBACK = "Traceback (most recent call last)"
_FRAME_LINE = re.compile(r'File "[^"\n]*", line \d+')
_RELEASE = re.compile(r"\d+\.\d+(?:\.\d+)?")
# No fingerprint depends on these, and every LangGraph traceback has one in its note on the task.
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HEX_IDS = {"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"}
# LangGraph steers a run with these. A span that one passes through records it like an error.
_CONTROL_FLOW = {"GraphInterrupt", "NodeInterrupt", "ParentCommand", "GraphBubbleUp"}
_TAGS = {
    "service.name": "service",
    "service.version": "release",
    "deployment.environment": "environment",
    "deployment.environment.name": "environment",
    "host.name": "host",
}


class OtlpException(Struct, frozen=True):
    """An exception as it was recorded, with its secrets still in. `id` is the same when it is resent."""

    id: str
    type: str
    message: str
    stacktrace: str
    python: str | None
    tags: dict[str, str]

    @property
    def likeness(self) -> str:
        """Equal for exceptions that will get equal fingerprints."""
        return _digest(self.type, *(_UUID.sub("<id>", text) for text in (self.message, self.stacktrace)))

    def crash(self) -> Crash:
        environment = Environment(
            (self.python and Version(self.python, "observed", "the OTLP resource")) or None
        )
        printed = read_text(self.stacktrace) if self.stacktrace.strip() else []
        if not printed:
            return assemble(ExceptionTree(self.type, self.message), environment=environment)
        # A message may quote another traceback; the recorded exception is the one that the text ends with.
        name = self.type.rpartition(".")[2]
        named = [crash for crash in printed if any(raised.name == name for raised in crash.exceptions)]
        crash = (named or printed)[-1]
        return replace(crash, count=1, environment=environment.completed_by(crash.environment))


def read_export(body: bytes, signal: Signal, *, as_json: bool = False) -> list[OtlpException]:
    """The exceptions in the body of an export request, each once."""
    # These messages are laid out like the export requests, whose package would import gRPC.
    data = TracesData() if signal == "traces" else LogsData()
    try:
        if as_json:
            document = json.loads(body, object_hook=_with_base64_ids)
            if not isinstance(document, dict):
                raise ValueError("it is not an object")
            json_format.ParseDict(document, data, ignore_unknown_fields=True)
        else:
            data.ParseFromString(body)
    except (DecodeError, json_format.Error, ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"The OTLP request is not valid: {str(error)[:200]}.", "Send it with an OTLP/HTTP exporter."
        ) from error
    fullest: dict[str, OtlpException] = {}
    for found in _in_spans(data) if isinstance(data, TracesData) else _in_logs(data):
        if found.id not in fullest or len(found.stacktrace) > len(fullest[found.id].stacktrace):
            fullest[found.id] = found
    return list(fullest.values())


def _with_base64_ids(node: dict[str, Any]) -> dict[str, Any]:
    # OTLP writes ids in hex, where protobuf's parser expects base64 and would misread them silently.
    for key in _HEX_IDS & node.keys():
        node[key] = base64.b64encode(bytes.fromhex(node[key] or "")).decode()
    return node


def _in_spans(data: TracesData) -> Iterator[OtlpException]:
    for source in data.resource_spans:
        resource = _texts(source.resource.attributes)
        for span in (span for scope in source.scope_spans for span in scope.spans):
            for event in span.events:
                if event.name == "exception":
                    found = _exception(
                        _texts(event.attributes), resource, span.trace_id, event.time_unix_nano
                    )
                    if found and found.type.rpartition(".")[2] not in _CONTROL_FLOW:
                        yield found


def _in_logs(data: LogsData) -> Iterator[OtlpException]:
    for source in data.resource_logs:
        resource = _texts(source.resource.attributes)
        for record in (record for scope in source.scope_logs for record in scope.log_records):
            attributes = _texts(record.attributes)
            if _TRACEBACK in record.body.string_value:
                attributes.setdefault("exception.stacktrace", record.body.string_value)
            moment = (record.time_unix_nano, record.observed_time_unix_nano)
            if found := _exception(attributes, resource, record.trace_id, moment):
                yield found


def _exception(
    attributes: dict[str, str], resource: dict[str, str], trace: bytes, moment: object
) -> OtlpException | None:
    kind, message, stacktrace = (
        attributes.get(f"exception.{key}", "") for key in ("type", "message", "stacktrace")
    )
    if not (kind or message or stacktrace):
        return None
    if any(trace):
        # Each span that an exception unwinds through records it again, and a log line often follows.
        raised_at = _FRAME_LINE.findall(stacktrace)[-1:]
        identity = _digest(trace, kind.rpartition(".")[2], message, raised_at)
    else:
        identity = _digest(moment, sorted(resource.items()), kind, message, stacktrace)
    is_cpython = resource.get("process.runtime.name", "").lower() == "cpython"
    python = _RELEASE.match(resource.get("process.runtime.version", "")) if is_cpython else None
    tags = {tag: resource[key] for key, tag in _TAGS.items() if key in resource}
    return OtlpException(identity, kind, message, stacktrace, python.group() if python else None, tags)


def _texts(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {pair.key: pair.value.string_value for pair in attributes if pair.value.string_value}


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
