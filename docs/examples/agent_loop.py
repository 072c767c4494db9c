"""Many episodes at once in one event loop, against an OpenAI-compatible endpoint.

    python docs/examples/agent_loop.py sql_arena --base-url http://localhost:8000/v1 --model MODEL

Needs `pip install ".[eval]"` for the model's client. `sqldojo eval` adds a log, retries and resuming.
"""

import argparse
import os

import anyio
from openai import AsyncOpenAI

from sqldojo_adapters import Dojo
from sqldojo_adapters.text import Chat


async def main(options: argparse.Namespace) -> None:
    model = AsyncOpenAI(base_url=options.base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
    # An open episode holds no connection or thread, so only the model's requests need a limit.
    requests = anyio.Semaphore(options.concurrency)
    scores = []

    async def play(dojo: Dojo, seed: int) -> None:
        episode = await dojo.reset(pack=options.pack, rules=options.rules, seed=seed)
        chat = await Chat.open(dojo.kernel, episode)
        while not chat.done:
            async with requests:
                completion = await model.chat.completions.create(model=options.model, messages=chat.messages)
            await chat.play(completion.choices[0].message.content or "")
        scores.append(episode.state.score)

    async with model, Dojo() as dojo, anyio.create_task_group() as group:
        for seed in range(options.episodes):
            group.start_soon(play, dojo, seed)
    print(f"{len(scores)} episodes, mean score {sum(scores) / len(scores):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("pack", help="An installed pack's name.")
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--rules", help="Default: the pack's.")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--concurrency", type=int, default=16)
    anyio.run(main, parser.parse_args())
