"""What every call goes through: its request is decoded, and it gets a status and a log line."""

from __future__ import annotations

import asyncio
import time
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from starfree.core.errors import InputError
from starfree.runtime.address_space import release_memory
from starfree.service.journal import Journal
from starfree.service.requests import require_known
from starfree.service.statuses import CODES, Refusal, trailers, write_failure
from starfree.v1 import verifier_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["VerifierService"]

_DEADLINE_SLACK = 0.05  # seconds: the client's clock started before ours
_LARGE_BYTES = 2**22
_COLLECT_SECONDS = 0.5

Facts = dict[str, object]  # for the call's line in the log


class Dispatcher:
    """`verifier` has a method for each of the service's: of a request, a context and `Facts`."""

    def __init__(self, verifier: object, journal: Journal) -> None:
        self.draining = False
        self._verifier = verifier
        self._journal = journal

    def handler(self) -> grpc.GenericRpcHandler:
        handlers = {method.name: self._handler(method) for method in SERVICE.methods}
        return grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)

    def _handler(self, method: Any) -> Any:
        async def handle(raw: bytes, context: Any) -> Any:
            return await self._call(method, raw, context)

        encode = getattr(pb, method.output_type.name).SerializeToString
        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(handle, response_serializer=encode)
        return grpc.unary_unary_rpc_method_handler(handle, response_serializer=encode)

    async def _call(self, method: Any, raw: bytes, context: Any) -> Any:
        """gRPC cancels this when the client is gone, or its deadline has passed."""
        start, peer, code = time.monotonic(), context.peer(), grpc.StatusCode.OK
        facts: Facts = {}
        try:
            if self.draining:
                raise Refusal(grpc.StatusCode.UNAVAILABLE, "the server is stopping")
            request = _decoded(method.input_type.name, raw)
            return await getattr(self._verifier, method.name)(request, context, facts)
        except (asyncio.CancelledError, Exception) as error:
            if not isinstance(error, Exception) or _is_failed_write(error):
                left = context.time_remaining()
                late = left is not None and left < _DEADLINE_SLACK
                code = grpc.StatusCode.DEADLINE_EXCEEDED if late else grpc.StatusCode.CANCELLED
                raise asyncio.CancelledError from None
            failure = write_failure(error)
            code = CODES[failure.code]
            if code == grpc.StatusCode.INTERNAL:
                facts["error"] = failure.message
        finally:
            self._journal.call(method.name, peer, code.name, start, **facts)
            if len(raw) > _LARGE_BYTES:  # an exception's cycles would hold it, and glibc its blocks
                asyncio.get_running_loop().call_later(_COLLECT_SECONDS, release_memory)
        # Not `abort`, whose exception keeps the request alive long after the call.
        context.set_code(code)
        context.set_details(failure.message)
        context.set_trailing_metadata(trailers(failure))
        return None


def _decoded(name: str, raw: bytes) -> Any:
    try:
        request = getattr(pb, name).FromString(raw)
    except DecodeError:
        raise InputError(f"this is not a {name}") from None
    require_known(request)
    return request


def _is_failed_write(error: Exception) -> bool:
    """A stream may learn in this way, too, that its client is gone."""
    first = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
    return isinstance(first, grpc.aio.BaseError | grpc.aio.InternalError)
