"""Stand-ins for a chat server on loopback, and what they may answer."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from heistjax.reference.lighthouse import teams, text

KEY = "sk-stand-in-0123456789"
GLYPHS, MOVES = ".#~KEO123@", ["N", "E", "S", "W", "WAIT"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            number, server.busy = len(server.requests), server.busy + 1
            server.most_busy = max(server.most_busy, server.busy)
        time.sleep(server.delay)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            answer = 401, {"error": {"message": f"bad key {self.headers['Authorization']}"}}
        elif request["model"] == "missing":
            answer = 404, {"error": {"message": f"no such model\nfor {KEY}"}}
        else:
            answer = server.answer(*(x["content"] for x in request["messages"]), number)
        if not isinstance(answer, tuple):
            usage = {"prompt_tokens": 10, "completion_tokens": 3}
            answer = 200, {"choices": [{"message": {"content": answer}}], "usage": usage}
        body = answer[1] if isinstance(answer[1], bytes) else json.dumps(answer[1]).encode()
        with server.lock:
            server.busy -= 1
        self.send_response(answer[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(monkeypatch):
    """Its `answer(system, user, number)` gives a reply, or a status and a body."""
    with Server(("127.0.0.1", 0), Handler) as server:
        vars(server).update(requests=[], lock=threading.Lock(), busy=0, most_busy=0, delay=0)
        server.answer = lambda system, user, number: script(system, user)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def script(system, user):
    """Lighthouse's lantern and wallhug, from nothing but the two texts."""
    rows = re.findall(r"^[#.~KEO123@]{3,}$", user, re.M)
    picture = [[GLYPHS.index(glyph) for glyph in row] for row in rows]
    return json.dumps(_lantern(user, picture) if len(rows) > 3 else _wallhug(system, user, picture))


def _tiles(line):
    return [[int(x), int(y)] for x, y in re.findall(r"\((\d+), (\d+)\)", line)]


def _lantern(user, picture):
    runners = re.findall(r"^Runner \d, (\w+), (.*)", user, re.M)
    *keys, way_out = _tiles(re.search("^Keys left.*", user, re.M)[0])
    tick = int(re.match(r"Tick (\d+)", user)[1])
    if tick % 2:  # from tick 0 on, lantern speaks on the even ticks alone
        return {"transmit": False}
    obs = {"map": picture, "keys": keys, "exit": way_out, "tick": tick, "message_age": 2}
    obs["positions"] = [(_tiles(state) or [[-1, -1]])[0] for _, state in runners]
    obs["status"] = [int(not _tiles(state)) for _, state in runners]
    obs |= {"waterline": int(re.search(r"y = (\d+)", user)[1]), "gate_open": "is open" in user}
    orders = list(teams.Lantern().act({"obs": obs}).values())[1:]
    return {"message": text.compose(orders, [name for name, _ in runners])}


def _wallhug(system, user, picture):
    moves = re.findall(r"\b[NESW]\b", re.search("^Your moves.*", user, re.M)[0])
    obs = {"window": picture, "last_move": MOVES.index((moves or ["N"])[-1]), "seat": 0}
    obs |= {"message_age": 99, "orders": [0]}
    if heard := re.search(r"message (?:has just arrived|was sent (\d+) ticks ago): (.*)", user):
        obs["message_age"] = int(heard[1] or 1)
        obs["orders"] = [text.read_order(heard[2], re.match(r"You are (\w+)", system)[1])]
    return {"move": MOVES[teams.Wallhug().act({"obs": obs})["move"]]}
