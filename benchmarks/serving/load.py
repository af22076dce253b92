"""Holds 1,000 idle sockets and 200 turns at once. Usage: python -m benchmarks.serving.load [embedded | scaled]"""

import asyncio
import json
import resource
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from benchmarks.serving import paced_model
from benchmarks.serving.users import SkilldeskUser, Turn, http_client
from tests.support.processes import Installation
from tests.support.servers import PostgreSQL, Redis

IDLE_USERS = 1000
BUSY_USERS = 200
ROUNDS = 8


async def run_rounds(site: Installation, urls: list[str], count: int) -> AsyncIterator[list[Turn]]:
    """Yield the turns of each round, and fail unless every socket is served.

    With two servers, each user sends to one and listens on the other.
    """
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    people, join_limit = site.people(*["user"] * BUSY_USERS), asyncio.Semaphore(8)

    async def join(number: int) -> SkilldeskUser:
        async with join_limit:
            sends, listens = (urls[index % len(urls)] for index in (number, number + 1))
            return await SkilldeskUser.join(http, people[number % BUSY_USERS].headers, sends, listens)

    async with http_client() as http:
        users = await asyncio.gather(*map(join, range(BUSY_USERS + IDLE_USERS)))
        for _ in range(count):
            yield await asyncio.gather(*(user.turn() for user in users[:BUSY_USERS]))
        for user in users[BUSY_USERS:]:
            assert json.loads(await asyncio.wait_for(user.socket.recv(), 60)) == {"type": "heartbeat", "latest": 0}
            await asyncio.wait_for(await user.socket.ping(), 60)
        await asyncio.gather(*(user.socket.close() for user in users))


def most_at_once(turns: list[Turn]) -> int:
    return max(sum(other.began <= turn.began < other.began + other.seconds for other in turns) for turn in turns)


async def _report(site: Installation, urls: list[str]) -> None:
    first = 0.0
    async for turns in run_rounds(site, urls, ROUNDS):
        memory = sum(psutil.Process(process.pid).memory_info().rss for process in site.processes) / 2**20
        first = first or memory
        print(
            f"{most_at_once(turns)} turns at once, {sum(turn.frames > 0 for turn in turns)} of them streamed. "
            f"First text {median(turn.first_token or turn.seconds for turn in turns):.1f} s, "
            f"slowest turn {max(turn.seconds for turn in turns):.1f} s, "
            f"memory {memory:.0f} MiB ({memory / first:.2f} of the first round's)",
            flush=True,
        )
    print("No event was lost, doubled or out of order, and every idle socket stayed open.")


def main(scaled: bool) -> None:
    with ExitStack() as stack:
        env = stack.enter_context(paced_model.running())
        if scaled:
            env |= {
                "DATABASE_URL": stack.enter_context(PostgreSQL()).url,
                "REDIS_URL": stack.enter_context(Redis()).url,
            }
        site = stack.enter_context(Installation(Path(stack.enter_context(tempfile.TemporaryDirectory()), "home")))
        site.env |= env
        site.run("migrate")
        urls = [site.serve_semantic().url]
        if scaled:
            urls.append(site.serve_another())
            site.start_worker()
            site.start_worker()
        try:
            asyncio.run(_report(site, urls))
        except AssertionError:
            print(*(line for line in site.log.splitlines() if "handed on" in line or '"INFO"' not in line), sep="\n")
            raise


if __name__ == "__main__":
    main(sys.argv[1:] == ["scaled"])
