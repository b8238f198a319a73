"""A client's one background thread, which runs its timer and its uploads."""

import threading
from collections import deque
from collections.abc import Callable


class Delivery:
    """One round of uploading that someone may wait for."""

    def __init__(self, urgent: bool) -> None:
        self.urgent = urgent
        self.emptied = False
        self.done = threading.Event()


class Worker:
    """Calls `tick` whenever it has been idle for `pause()` seconds. Neither callback may raise."""

    def __init__(
        self, pause: Callable[[], float], tick: Callable[[], None], deliver: Callable[[bool], bool]
    ) -> None:
        self._pause, self._tick, self._deliver = pause, tick, deliver
        self._changed = threading.Condition()
        self._waiting: deque[Delivery] = deque()
        self._stopped = False
        # A daemon, so that a hanging network never keeps the app from exiting.
        threading.Thread(target=self._run, name="hubbub", daemon=True).start()

    def deliver(self, *, urgent: bool, wait: float) -> bool:
        """Ask for a round of uploads. Returns whether it emptied the queue in `wait` seconds."""
        with self._changed:
            if self._stopped:
                return False
            if not self._waiting or self._waiting[-1].urgent != urgent:
                self._waiting.append(Delivery(urgent))
            delivery = self._waiting[-1]
            self._changed.notify()
        return delivery.done.wait(min(wait, threading.TIMEOUT_MAX)) and delivery.emptied

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            while self._waiting:
                self._waiting.pop().done.set()
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopped, self._pause())
                if self._stopped:
                    return
                delivery = self._waiting.popleft() if self._waiting else None
            if delivery is None:
                self._tick()
            else:
                delivery.emptied = self._deliver(delivery.urgent)
                delivery.done.set()
