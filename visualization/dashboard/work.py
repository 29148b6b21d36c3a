"""Costly work: done on a bounded queue, and remembered under its inputs."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")
WORKERS = 2
QUEUE_LENGTH = 24
RETRY_SECONDS = 10
QUEUE_FULL = "The server's queue is full. Waiting for a place"


class Pending(Exception):  # noqa: N818 (it is no error)
    """A result is not ready yet. Whatever wanted it is tried again when it is."""

    def __init__(self, label: str, future: Future[Any] | None = None) -> None:
        super().__init__(label)
        self.label, self.future = label, future


class WorkQueue:
    def __init__(self, workers: int = WORKERS, queue_length: int = QUEUE_LENGTH) -> None:
        self._pool = ThreadPoolExecutor(workers)
        self._places = threading.Semaphore(workers + queue_length)

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        if not self._places.acquire(blocking=False):
            raise Pending(QUEUE_FULL)
        future = self._pool.submit(function, *arguments)
        future.add_done_callback(lambda _: self._places.release())
        return future

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


class Memo:
    """The latest few results. Arguments are the key, so they must be immutable."""

    def __init__(self, queue: WorkQueue, size: int) -> None:
        self._queue, self._size = queue, size
        self._futures: OrderedDict[Hashable, Future[Any]] = OrderedDict()
        self._first_reported: WeakKeyDictionary[Future[Any], float] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def need(self, label: str, function: Callable[..., T], *arguments: Hashable) -> T:
        """The function's result, or its error. Raises Pending until there is one."""
        key = (function, *arguments)
        with self._lock:
            if key in self._futures and self._failed_a_while_ago(self._futures[key]):
                del self._futures[key]
            if key not in self._futures:
                self._futures[key] = self._queue.submit(function, *arguments)
                if len(self._futures) > self._size:
                    self._futures.popitem(last=False)[1].cancel()
            self._futures.move_to_end(key)
            future: Future[T] = self._futures[key]
        if not future.done():
            raise Pending(label, future)
        return future.result()

    def known(self, function: Callable[..., T], *arguments: Hashable) -> T | None:
        """The function's result if there is one already. It starts no work."""
        key = (function, *arguments)
        with self._lock:
            future: Future[T] | None = self._futures.get(key)
            if future is None or not future.done() or future.exception() is not None:
                return None
            self._futures.move_to_end(key)
            return future.result()

    def _failed_a_while_ago(self, future: Future[Any]) -> bool:
        """A failure is shown for a moment and then tried again: a download may work next time."""
        if not future.done() or future.exception() is None:
            return False
        now = time.monotonic()
        return now - self._first_reported.setdefault(future, now) > RETRY_SECONDS

    def clear(self) -> None:
        with self._lock:
            while self._futures:
                self._futures.popitem()[1].cancel()
