"""HTTP connections that a client cannot hold for ever by saying nothing, or too little."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

SILENT_SECONDS = 75  # longer than clients and proxies keep theirs, or they would write to a closing connection
FIRST_REQUEST_SECONDS = 20


class TimedConnection(H11Protocol):
    """While no request is being served, the next one's head must arrive in time.

    uvicorn's own timer starts only after an answer, and any byte stops it. The parser is h11 because the other sets no
    limit on headers, which anyone may send.
    """

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(FIRST_REQUEST_SECONDS, self._close_if_idle)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(SILENT_SECONDS, self._close_if_idle)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self) -> None:
        is_serving = self.cycle is not None and not self.cycle.response_complete
        if is_serving and not self.flow.write_paused:  # paused: the client does not read its answers
            self._timer = self.loop.call_later(SILENT_SECONDS, self._close_if_idle)
        else:
            self.transport.abort()
