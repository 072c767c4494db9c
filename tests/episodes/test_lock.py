import anyio
import pytest

from sqldojo.lock import LazyLock

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("leaver", [None, 0, 1, 2])
async def test_callers_hold_it_alone_and_in_order_whoever_is_cancelled(leaver):
    lock, held, scopes, go = LazyLock(), [], [anyio.CancelScope() for _ in range(4)], anyio.Event()

    async def hold(number):
        with scopes[number]:
            async with lock:
                held.append(number)
                await go.wait()
                await anyio.lowlevel.checkpoint()
                assert held[-1] == number
        if number == 0:
            # Whoever has just let go does not get in ahead of those that waited.
            async with lock:
                held.append("again")

    async with anyio.create_task_group() as group:
        for number in range(4):
            group.start_soon(hold, number)
            await anyio.wait_all_tasks_blocked()
        if leaver is not None:
            scopes[leaver].cancel()
            await anyio.wait_all_tasks_blocked()
        go.set()
    assert held == [0, *(number for number in (1, 2, 3) if number != leaver), "again"]
