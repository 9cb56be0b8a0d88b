"""A Chat Completions server on loopback. It prints its port, and ends when its standard input closes."""

import asyncio
import sys
from dataclasses import asdict, dataclass

from aiohttp import web

from bench import workload


@dataclass
class State:
    delay: float = 0.0
    wrong: dict[str, str] | None = None
    """Replies to give in place of the right ones, by order."""
    requests: int = 0
    messages: int = 0
    in_flight: int = 0
    most_in_flight: int = 0


class Stub:
    def __init__(self) -> None:
        self._state = State()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body, state = await request.json(), self._state
        if request.path == "/reset":
            self._state = State(**body)
            return web.json_response(asdict(state))
        state.requests += 1
        state.messages += len(body["messages"])
        state.in_flight += 1
        state.most_in_flight = max(state.most_in_flight, state.in_flight)
        if state.delay:
            await asyncio.sleep(state.delay)
        state.in_flight -= 1
        order = body["messages"][-1]["content"].split()[-1]
        message = {"role": "assistant", "content": (state.wrong or {}).get(order) or workload.reply(order)}
        return web.json_response(
            {
                "id": f"chatcmpl-{state.requests}",
                "object": "chat.completion",
                "created": 0,
                "model": body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 14, "completion_tokens": 22, "total_tokens": 36},
            }
        )


async def main() -> None:
    runner = web.ServerRunner(web.Server(Stub().handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())
