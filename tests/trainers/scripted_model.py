"""A model whose replies a function writes, with all the fields that strict and streaming clients need."""

import json
from contextlib import contextmanager

from evaluation.scripted import Answer, endpoint


@contextmanager
def scripted_model(reply_to):
    """Gives the base URL. `reply_to` gets each request's messages, on a thread of its own."""

    def answer(request):
        message = {"role": "assistant", "content": reply_to(request.body["messages"])}
        streams = request.body.get("stream")
        completion = {
            "id": "scripted",
            "object": "chat.completion.chunk" if streams else "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "delta" if streams else "message": message}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        body = json.dumps(completion)
        if not streams:
            return Answer(body=body)
        return Answer(body=f"data: {body}\n\ndata: [DONE]\n\n", headers={"Content-Type": "text/event-stream"})

    with endpoint(answer) as server:
        yield server.url
