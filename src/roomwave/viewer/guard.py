"""Keeps other web sites away from the server, which any page in the user's browser could otherwise reach."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a tunnel from another machine may use its own. A name that only resolves to loopback is refused.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)


def _refusal(headers: Headers) -> PlainTextResponse | None:
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return PlainTextResponse("The viewer answers only as 127.0.0.1 or localhost.", 403)
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("The viewer answers only its own page.", 403)
    return None
