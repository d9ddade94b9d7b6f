"""What each request gets: the AWS protocols on any path, and the controls and the console under /_mockdynamo/."""

import asyncio
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web
from msgspec.json import encode

from mockdynamo import limits
from mockdynamo.core.operations import OPERATIONS, control, operation
from mockdynamo.errors import AccessDenied, RequestTooLarge, ServiceError, UnknownOperation, UserError, ValidationError
from mockdynamo.protocol.replies import Response, error_response
from mockdynamo.protocol.requests import Request
from mockdynamo.regions import known_region
from mockdynamo.server import console, guards
from mockdynamo.server.calls import Calls, Head, signed_region
from mockdynamo.server.signatures import check_signature
from mockdynamo.server.wire import http_response, read_body
from mockdynamo.settings import suggestion
from mockdynamo.storage import background

CONTROL_PATH = "/_mockdynamo"

_API_HEADERS = ("X-Amz-Target", "Authorization", "Host", "amz-sdk-request")
_SNAPSHOT_BYTES = limits.GB
_SQLITE = "application/vnd.sqlite3"


class _ControlTooLarge(ValidationError):
    """AWS's 413 has no body. That of a control names the limit."""

    status = RequestTooLarge.status


class Routes:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._service = service = calls.service
        self._origins = service.engine.settings.allowed_origins
        self._region = service.engine.settings.region
        self._on_loopback = guards.is_loopback(service.engine.settings.host)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        try:
            if origin is not None and not guards.origin_allowed(origin, request.host, self._origins):
                origin = None
                raise AccessDenied("This web origin may not call mockdynamo: see the setting allowed_origins")
            if request.method == "POST" and not request.raw_path.startswith(CONTROL_PATH):
                response: web.StreamResponse = http_response(await self._api_call(request))
            else:
                response = await self._other(request)
        except ServiceError as error:
            response = http_response(error_response(error))
        except UserError as error:
            response = http_response(error_response(ValidationError(str(error))))
        if origin is not None and not response.prepared:
            response.headers.update(_cross_origin_headers(request, origin))
        return response

    async def _api_call(self, request: web.BaseRequest) -> Response:
        body = await read_body(request, limits.REQUEST_BYTES)
        target, authorization, host, attempt = (request.headers.get(name, "") for name in _API_HEADERS)
        check_signature(authorization.encode(errors="surrogateescape"), "X-Amz-Algorithm" in request.query)
        head = Head.of(target, authorization, host, attempt)
        return await self._calls.answer(self._calls.api_request(head, body, request.transport))

    async def _other(self, request: web.BaseRequest) -> web.StreamResponse:
        path, method = request.path, request.method
        if method == "OPTIONS":
            return web.Response(status=204)
        if path == f"{CONTROL_PATH}/health":
            return http_response(self._health())
        if path == CONTROL_PATH or path.startswith(f"{CONTROL_PATH}/"):
            if self._on_loopback and not guards.control_host_allowed(request.host, self._origins):
                raise AccessDenied("The controls answer only to a loopback address in the Host header")
            # Whatever carries data is a POST, since browsers name the page's origin on those and not on a GET.
            name = path.removeprefix(CONTROL_PATH)
            return await self._control(request, name[1:]) if method == "POST" else console.page(name)
        if method == "GET":
            region = signed_region(request.headers.get("Authorization", ""))
            text = f"healthy: dynamodb.{region}.amazonaws.com "
            return http_response(Response(200, text.encode(), "text/plain"))
        raise UnknownOperation("DynamoDB requests are POSTs")

    def _health(self) -> Response:
        if trouble := self._service.trouble:
            return Response(503, encode({"status": "unhealthy", "message": trouble}), control.content_type)
        return Response(200, encode({"status": "healthy"}), control.content_type)

    async def _control(self, request: web.BaseRequest, name: str) -> web.StreamResponse:
        if name == "snapshot":
            return await self._snapshot(request)
        if name == "restore":
            await self._restore(request)
        elif name == "reset":
            self._service.reset()
        else:
            target = operation.target(name[5:]) if name.startswith("call/") else control.target(name)
            if target not in OPERATIONS:
                calls = [f"call/{name}" for name in operation.names()]
                known = [*control.names(), "reset", "restore", "snapshot", *calls]
                raise UnknownOperation(f"unknown control {name[:100]!r}{suggestion(name[:100], known)}")
            body = await _control_body(request, limits.REQUEST_BYTES) or b"{}"
            region = known_region(request.query.get("region") or await self._home_region())
            return http_response(await self._calls.control(Request(target, region, body, request.host, metered=False)))
        return http_response(Response(200, b"{}", control.content_type))

    async def _restore(self, request: web.BaseRequest) -> None:
        """Others are served until the snapshot has proved sound. Then they wait, since every table is replaced."""
        prepare = self._service.engine.prepare_snapshot
        with closing(await asyncio.to_thread(prepare, await _control_body(request, _SNAPSHOT_BYTES))) as snapshot:
            with self._service.exclusive() as engine:
                engine.replace_data(snapshot)
            self._service.begin_catching_up()
        await self._calls.end_of_jump()

    async def _snapshot(self, request: web.BaseRequest) -> web.StreamResponse:
        with self._service.exclusive() as engine:
            database = engine.database
            if database.path is None:
                return web.Response(body=database.image(), content_type=_SQLITE)
        with TemporaryDirectory(prefix="mockdynamo-") as folder:
            copy = Path(folder, "snapshot.db")
            await background.copy(database.uri, copy)
            response = web.StreamResponse(headers={"Content-Type": _SQLITE})
            response.content_length = copy.stat().st_size
            if origin := request.headers.get("Origin"):
                response.headers.update(_cross_origin_headers(request, origin))
            await response.prepare(request)
            with copy.open("rb") as file:
                while chunk := file.read(limits.MB):
                    await response.write(chunk)
            await asyncio.to_thread(copy.unlink)  # which takes a while if it is large
        return response

    async def _home_region(self) -> str:
        """Unless it is set, finding it imports botocore, which is too slow for the loop."""
        self._region = self._region or await asyncio.to_thread(self._service.engine.settings.home_region)
        return self._region


async def _control_body(request: web.BaseRequest, most: int) -> bytes:
    try:
        return await read_body(request, most)
    except RequestTooLarge as error:
        raise _ControlTooLarge(error.message) from None


def _cross_origin_headers(request: web.BaseRequest, origin: str) -> dict[str, str]:
    return {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Allow-Methods": "GET, POST",
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", "*"),
        "Access-Control-Expose-Headers": "x-amzn-RequestId, x-amz-crc32, x-amzn-query-error, Date",
        "Vary": "Origin",
    }
