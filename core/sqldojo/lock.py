"""A lock for what seldom has two callers at once."""

import anyio


class LazyLock:
    """Fair, as anyio's is. Making and taking that one would be a tenth of an episode's cost to a server."""

    __slots__ = ("_freed", "_is_held", "_queue")

    def __init__(self) -> None:
        self._is_held = False
        self._queue: anyio.Lock | None = None
        self._freed: anyio.Event | None = None

    async def __aenter__(self) -> None:
        if self._is_held or self._queue:
            self._queue = self._queue or anyio.Lock()
            async with self._queue:
                if self._is_held:
                    self._freed = anyio.Event()
                    await self._freed.wait()
                self._is_held = True
        else:
            self._is_held = True

    async def __aexit__(self, *_: object) -> None:
        self._is_held = False
        if self._freed:
            self._freed.set()
