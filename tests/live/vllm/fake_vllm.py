"""Starts, fails and dies as vLLM does. Its n-th life is the n-th word of `lives` in the model's folder."""

import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

arguments = sys.argv[1:]
model = Path(arguments[1])
with (model / "starts").open("a+") as starts:
    print(json.dumps(arguments), file=starts, flush=True)
    starts.seek(0)
    lives = (model / "lives").read_text().split()
    life = lives[min(len(starts.readlines()), len(lives)) - 1]

if life == "oom":
    print("torch.OutOfMemoryError: CUDA out of memory.", *["  File ..."] * 40, sep="\n")
    sys.exit("RuntimeError: Engine core initialization failed")
if life == "crash":
    sys.exit(f"ValueError: cannot start with {arguments[0]}")
if life == "hang":
    time.sleep(600)

engine = subprocess.Popen(["sleep", "600"], start_new_session=True)
(model / "pids").write_text(f"{os.getpid()} {engine.pid}")


class Health(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if engine.poll() is None else 503)
        self.end_headers()


address = arguments[arguments.index("--host") + 1], int(arguments[arguments.index("--port") + 1])
HTTPServer(address, Health).serve_forever()
