"""The answers of OTLP/HTTP, each in the encoding of its request."""

from google.protobuf.json_format import MessageToDict
from google.protobuf.wrappers_pb2 import StringValue
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from crashlab.readers.otlp import Signal

from .limits import EVENTS_IN_REQUEST

PROTOBUF = "application/x-protobuf"


def success(signal: Signal | None, rejected: int, as_json: bool) -> Response:
    """Partial if anything was rejected. After an error status, an exporter would drop the whole batch."""
    reply = ExportLogsServiceResponse() if signal == "logs" else ExportTraceServiceResponse()
    if rejected:
        if isinstance(reply, ExportLogsServiceResponse):
            reply.partial_success.rejected_log_records = rejected
        else:
            reply.partial_success.rejected_spans = rejected
        reply.partial_success.error_message = (
            f"Only the first {EVENTS_IN_REQUEST} exceptions of a request are taken. Send smaller batches."
        )
    if as_json:
        return JSONResponse(MessageToDict(reply))
    return Response(reply.SerializeToString(), media_type=PROTOBUF)


def failure(refusal: HTTPException, as_json: bool) -> Response:
    """A google.rpc.Status."""
    if as_json:
        return JSONResponse({"message": refusal.detail}, refusal.status_code, refusal.headers)
    # Status is in a package that we do not otherwise need. Its message is a string like this one, in field 2.
    status = b"\x12" + StringValue(value=refusal.detail).SerializeToString()[1:]
    return Response(status, refusal.status_code, refusal.headers, PROTOBUF)
