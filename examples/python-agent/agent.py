"""Summarises a text by picking its most telling sentences.

BACKEND_TOKEN=... python3 agent.py serve [PORT]    Waybill calls it
WORKER_TOKEN=... python3 agent.py work AGENT_URL   it calls Waybill
"""

import hmac
import json
import os
import re
import sys
import time
from collections import Counter
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def summarize(article: str, count: int, feedback: dict | None) -> dict:
    """Your agent goes here. This one scores a sentence by how common its words are."""
    sentences = re.split(r"(?<=[.!?])\s+", article.strip())
    words = [re.findall(r"\w{4,}", sentence.lower()) for sentence in sentences]
    frequency = Counter(word for found in words for word in found)
    scores = [sum(frequency[word] for word in found) / (len(found) or 1) for found in words]
    if feedback:  # It only ever quotes, so a refusal means that it quoted too much.
        count = max(1, len(feedback["previous"]["sentences"]) - 1)
    best = sorted(range(len(sentences)), key=lambda index: -scores[index])[:count]
    return {"sentences": [sentences[index] for index in sorted(best)]}


def reply_to(request: dict) -> dict:
    article = request["input"]["article"]
    if not re.search(r"[.!?]", article):
        return {"rejection": "The article has no sentence to pick."}
    count = request["input"].get("sentences") or request["answers"].get("length")
    if not count:
        schema = {"type": "integer", "minimum": 1}
        return {"question": {"name": "length", "text": "How many sentences?", "schema": schema}}
    result = summarize(article, count, request.get("feedback"))
    return {"result": result, "spend": {"characters": len(article)}}


def serve(token: str, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            # Whoever gets past this line gets results that no gate has seen.
            given = self.headers.get("Authorization", "")
            if not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
                return self.send_error(401)
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if request["version"] != 1:
                return self.send_error(400, "This back end speaks version 1")
            body = json.dumps(reply_to(request)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


def work(token: str, agent_url: str) -> None:
    def post(path: str, body: dict) -> dict:
        url = f"{agent_url.rstrip('/')}/admin/api/board/claims{path}"
        headers = {"Content-Type": "application/json", "User-Agent": "python-agent"}
        request = Request(url, json.dumps(body).encode(), headers)
        request.add_unredirected_header("Authorization", f"Bearer {token}")
        with urlopen(request, timeout=90) as response:
            return json.loads(response.read() or "{}")

    print(f"Working for {agent_url}", flush=True)
    while True:
        try:
            if claim := post("", {"queue": "summaries"}).get("claim"):
                try:
                    post(f"/{claim['id']}/result", {"output": summarize(**claim["input"])})
                except Exception as error:  # A refused result too, or the item would stay held.
                    post(f"/{claim['id']}/return", {"reason": repr(error)})
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code in (401, 403):
                sys.exit("The agent refused WORKER_TOKEN. It takes a worker's token.")
            print(f"Trying again after: {error}", file=sys.stderr)
            time.sleep(1)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", *port] if os.environ.get("BACKEND_TOKEN"):
            serve(os.environ["BACKEND_TOKEN"], int(port[0]) if port else 8000)
        case ["work", url] if os.environ.get("WORKER_TOKEN"):
            work(os.environ["WORKER_TOKEN"], url)
        case _:
            sys.exit(__doc__)
