"""Decodes the body of an OTLP/HTTP export into spans."""

import zlib
from base64 import b64decode
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from msgspec import Struct
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from cueline.targets.traces.spans import Span

PROTOBUF, JSON = "application/x-protobuf", "application/json"
ENCODINGS = ("identity", "gzip", "deflate")
MOST_BYTES = 64 * 2**20
"""The limit that the OTLP specification recommends, before and after decompression."""

_SERVER = (2, "SPAN_KIND_SERVER")
_ERROR = (2, "STATUS_CODE_ERROR")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class TooLarge(Exception):
    """The body is over `MOST_BYTES`."""


class _Status(Struct):
    code: int | str | None = None
    message: str | None = None


class _Attribute(Struct):
    key: str = ""
    value: dict[str, Any] | None = None


class _Span(Struct, rename="camel"):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    name: str | None = None
    kind: int | str | None = None
    start_time_unix_nano: int | float | str | None = None
    attributes: list[_Attribute] | None = None
    status: _Status | None = None


class _Scope(Struct):
    spans: list[_Span] | None = None


class _Resource(Struct, rename="camel"):
    scope_spans: list[_Scope] | None = None


class _Export(Struct, rename="camel"):
    resource_spans: list[_Resource] | None = None


def spans_in(body: bytes, media_type: str, encoding: str) -> list[Span]:
    """Raises `TooLarge`, or `ValueError` for a body that is not an export."""
    try:
        body = body if encoding == "identity" else _decompressed(body)
        if media_type == JSON:
            return _spans(msgspec.json.decode(body, type=_Export), str.lower)
        # This gives OTLP's JSON form, except that the ids are in base64 and not in hex.
        fields = MessageToDict(ExportTraceServiceRequest.FromString(body))
        return _spans(msgspec.convert(fields, _Export), lambda id: b64decode(id).hex())
    except (zlib.error, msgspec.MsgspecError, DecodeError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _decompressed(body: bytes) -> bytes:
    whole = bytearray()
    while body:  # A gzip file may have several members.
        decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
        whole += decompressor.decompress(body, MOST_BYTES + 1 - len(whole))
        if len(whole) > MOST_BYTES:
            raise TooLarge
        if not decompressor.eof:
            raise ValueError("the compressed data is cut off")
        body = decompressor.unused_data
    return bytes(whole)


def _spans(export: _Export, as_hex: Callable[[str], str]) -> list[Span]:
    return [
        Span(
            trace=as_hex(span.trace_id),
            id=as_hex(span.span_id),
            parent=as_hex(span.parent_span_id or ""),
            name=span.name or "",
            start=int(span.start_time_unix_nano or 0),
            is_server=span.kind in _SERVER,
            error=(span.status.message or "") if span.status and span.status.code in _ERROR else None,
            attributes={each.key: _value(each.value) for each in span.attributes or ()},
        )
        for resource in export.resource_spans or ()
        for scope in resource.scope_spans or ()
        for span in scope.spans or ()
    ]


def _value(value: Mapping[str, Any] | None) -> Any:
    match value:
        case {"intValue": int() | str() as number}:
            return int(number)
        case {"doubleValue": int() | float() | str() as number}:
            return float(number)
        case {"stringValue": str(text)} | {"bytesValue": str(text)}:
            return text
        case {"boolValue": bool(flag)}:
            return flag
        case {"arrayValue": dict(array)}:
            return list(map(_value, array.get("values") or ()))
        case {"kvlistValue": dict(table)}:
            pairs = msgspec.convert(table.get("values") or [], list[_Attribute])
            return {each.key: _value(each.value) for each in pairs}
    return None
