"""The running service, and the threads that keep its work off the event loop."""

import asyncio
import contextvars
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import cv2
from fastapi import Depends, Request
from threadpoolctl import threadpool_limits

from thenar.errors import ThenarError
from thenar.imaging.acquisition import warm_up
from thenar.service.service import Service
from thenar.service.upkeep import Upkeep
from thenar.settings import Settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

CHANGE_THREADS = 2
LOOKUP_THREADS = 2
LOOKUP_SECONDS = 10


class Lane:
    """A few threads for one kind of work, so that no kind has to queue behind another."""

    def __init__(self, service: Service, threads: ThreadPoolExecutor, seconds: float | None = None) -> None:
        self._service = service
        self._threads = threads
        self._seconds = seconds

    async def __call__(
        self, work: Callable[Concatenate[Service, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        job = self._threads.submit(contextvars.copy_context().run, partial(work, self._service, *args, **kwargs))
        try:
            return await asyncio.wait_for(asyncio.wrap_future(job), self._seconds)
        except TimeoutError:
            raise ThenarError("database_unavailable", "The database does not answer. Try again shortly.") from None


@dataclass(frozen=True)
class Runtime:
    upkeep: Upkeep
    match: Lane
    change: Lane
    look_up: Lane


@contextmanager
def running(settings: Settings) -> Iterator[Runtime]:
    cv2.setNumThreads(1)  # requests run side by side, so threads within one would only fight
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        service = stack.enter_context(closing(Service(settings)))
        service.prepare()
        upkeep = Upkeep(service)
        stack.enter_context(upkeep.running())
        warm_up()

        def lane(threads: int, seconds: float | None = None) -> Lane:
            return Lane(service, stack.enter_context(ThreadPoolExecutor(threads)), seconds)

        yield Runtime(upkeep, lane(settings.threads), lane(CHANGE_THREADS), lane(LOOKUP_THREADS, LOOKUP_SECONDS))


async def _runtime(request: Request) -> Runtime:
    return request.state.runtime


Run = Annotated[Runtime, Depends(_runtime)]
