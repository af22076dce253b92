"""The one way out. It connects only to addresses that it has checked, and caps what comes back."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from functools import cache

import httpx2
from django.conf import settings
from django.utils.translation import gettext as _

from skills.outbound.addresses import may_reach
from skills.outbound.credentials import Secret

MAX_BYTES = 5 * 1024 * 1024
MAX_REDIRECTS = 5
CONNECT_SECONDS = 5
_KEPT_ACROSS_HOSTS = {"host", "accept", "accept-encoding", "user-agent", "content-type", "content-length"}


class RequestRefused(httpx2.TransportError):
    """The rules forbid this request, and it wasn't sent."""


class ResponseTooLarge(httpx2.TransportError):
    pass


class RequestInterrupted(Exception):
    """A request failed after the service may have received it."""


NOT_SENT = (RequestRefused, httpx2.ConnectError, httpx2.ConnectTimeout)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def resolve(host: str, port: int) -> list[str]:
    return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)))


class GuardedTransport(httpx2.AsyncBaseTransport):
    """It looks a host up itself and connects to that very address, so that a second lookup can't answer otherwise."""

    def __init__(self, limit: int = MAX_BYTES) -> None:
        self._limit = limit
        # A pool for each name: two names with one address mustn't share a connection that only one was verified on.
        self._pools: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        if host not in self._pools:
            self._pools[host] = httpx2.AsyncHTTPTransport(_tls())
        *others, last = await self._addresses(request.url)
        for address in others:
            try:
                return await self._send(request, host, address)
            except NOT_SENT:
                continue
        return await self._send(request, host, last)

    async def _addresses(self, url: httpx2.URL) -> list[str]:
        host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        if url.scheme not in ("http", "https") or not 0 < port < 65536:
            raise RequestRefused(_("expected an address that starts with http:// or https://"))
        try:
            found = await asyncio.to_thread(resolve, host, port)
        except (OSError, UnicodeError):
            raise httpx2.ConnectError(_("The host %(host)s can't be found.") % {"host": host}) from None
        allowed = settings.ENV.SKILLDESK_OUTBOUND_ALLOW
        if addresses := [address for address in found if may_reach(host, port, address, allowed)]:
            return addresses
        message = _("%(host)s is a private address. An administrator can list it in SKILLDESK_OUTBOUND_ALLOW.")
        raise RequestRefused(message % {"host": host})

    async def _send(self, request: httpx2.Request, host: str, address: str) -> httpx2.Response:
        direct = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": host},
        )
        answer = await self._pools[host].handle_async_request(direct)
        headers = [
            pair for pair in answer.headers.raw if pair[0].lower() not in (b"content-encoding", b"content-length")
        ]
        return httpx2.Response(answer.status_code, headers=headers, stream=_Capped(answer, self._limit))

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


class _Capped(httpx2.AsyncByteStream):
    """A body, counted as it is decompressed."""

    def __init__(self, answer: httpx2.Response, limit: int) -> None:
        self._answer, self._limit = answer, limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._answer.aiter_bytes():
            if (size := size + len(chunk)) > self._limit:
                raise ResponseTooLarge(_("The answer is larger than %(limit)d MB.") % {"limit": self._limit >> 20})
            yield chunk

    async def aclose(self) -> None:
        await self._answer.aclose()


def client(limit: int = MAX_BYTES, headers: dict[str, str] | None = None) -> httpx2.AsyncClient:
    """Proxies are ignored, because behind one the address that is connected to can't be checked."""
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    return httpx2.AsyncClient(transport=GuardedTransport(limit), headers=headers, timeout=timeout, trust_env=False)


def fetch(
    request: httpx2.Request, seconds: float, secret: Secret | None = None, limit: int = MAX_BYTES
) -> httpx2.Response:
    """Raises one of NOT_SENT if the service got nothing, and otherwise Interrupted, with the cause."""
    if secret and not secret.may_go_to(request.url):
        message = _("The credential %(name)s may not be sent to %(host)s.")
        raise RequestRefused(message % {"name": secret.credential.name, "host": request.url.host})
    return asyncio.run(_follow(request, seconds, secret, limit))


async def _follow(first: httpx2.Request, seconds: float, secret: Secret | None, limit: int) -> httpx2.Response:
    request, redirects = first, 0
    try:
        async with asyncio.timeout(seconds), client(limit) as http:
            while True:
                if secret and secret.may_go_to(request.url) and request.url.scheme in ("https", first.url.scheme):
                    secret.sign(request)
                elif secret and secret.hidden_in(str(request.url)) != str(request.url):
                    raise RequestRefused(_("A redirect would take the credential to another host."))
                response = await http.send(request)
                if response.next_request is None:
                    return response
                if (redirects := redirects + 1) > MAX_REDIRECTS:
                    raise httpx2.TooManyRedirects(_("The service redirects in a circle."))
                request = _redirected(request, response.next_request)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        if isinstance(error, NOT_SENT) and not redirects:
            raise
        raise RequestInterrupted(str(error) or _("The service didn't answer in time.")) from error


def _redirected(before: httpx2.Request, after: httpx2.Request) -> httpx2.Request:
    """Headers were written for one service, and don't follow a redirect to another."""
    if (before.url.scheme, before.url.netloc) != (after.url.scheme, after.url.netloc):
        for name in set(after.headers) - _KEPT_ACROSS_HOSTS:
            del after.headers[name]
    return after
