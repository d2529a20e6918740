"""An OpenAI-compatible server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "small",
        "choices": [choice | {"message": {"role": "assistant", "content": content, **message}}],
        "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10},
    }


class Provider(ThreadingHTTPServer):
    """`reply` gets the system prompt, the input and what follows it. It gives a body or status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.reply, self.closing = [], None, threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = f'model = "openai:small"\nbase_url = "{self.url}/v1"\n'

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.append((self.headers, body))
        system, user = (message["content"] for message in body["messages"])
        user = user if isinstance(user, str) else user[0]["text"]  # Images follow it.
        given, end = json.JSONDecoder().raw_decode(user)
        reply = self.server.reply(system, given, user[end:].partition(": ")[2] or None)
        error = {"error": {"message": f"Not now, {self.headers['authorization']}"}}
        status, document = (reply, error) if isinstance(reply, int) else (200, reply)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass
