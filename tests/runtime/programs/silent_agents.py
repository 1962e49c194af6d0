"""Each play on each framework, streamed and not, with as many healthy runs as the argument says."""

import asyncio
import itertools
import sys
from contextlib import suppress

import agents
from plays import FRAMEWORKS, HEALTHY, PLANTED, SLOW, STALLS, forcing, own_sdk, perform, prepare, pydantic

import crashlab

crashlab.init(environment="test", heartbeat=5)
agents.set_tracing_disabled(True)


def every(plays, frameworks=FRAMEWORKS):
    return list(itertools.product(frameworks, plays, (False, True)))


async def main():
    planted = (
        every([*PLANTED, "gives-up", "gives-up"]) + every(["cut"], [own_sdk]) + every(["endless"], [forcing])
    )
    for framework, play, streamed in planted:
        # pydantic-ai asks again after an empty reply.
        if (framework, play) != (pydantic, "empty"):
            with suppress(*[Exception] if play == "endless" else []):
                await perform(framework, play, streamed)

    # Most are of the plays that take the least time.
    healthy = itertools.chain(
        every(HEALTHY) * 2, itertools.cycle(every(["answers"] * 8 + ["is-rate-limited"]))
    )
    for each in itertools.islice(healthy, int(sys.argv[1]) - len(every(SLOW))):
        await perform(*each)

    prepare([*STALLS, *SLOW])
    crashlab.init(stall_after=2)
    stalled = [asyncio.create_task(perform(*each)) for each in every(STALLS)]
    await asyncio.gather(*(perform(*each) for each in every(SLOW)))
    print("The stalled runs wait until this is answered.", flush=True)
    await asyncio.to_thread(sys.stdin.readline)
    for task in stalled:
        task.cancel()


asyncio.run(main())
