"""An OpenAI-compatible endpoint whose replies a function writes."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def scripted_model(reply_to):
    """Gives the base URL. `reply_to` gets each request's messages, on a thread of its own."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = {"role": "assistant", "content": reply_to(request["messages"])}
            streams = request.get("stream")
            completion = {
                "id": "scripted",
                "object": "chat.completion.chunk" if streams else "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [
                    {"index": 0, "finish_reason": "stop", "delta" if streams else "message": message}
                ],
                "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
            }
            body = json.dumps(completion)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.end_headers()
            self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if streams else body).encode())

        def log_message(self, *_):
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
