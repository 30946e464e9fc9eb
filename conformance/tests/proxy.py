"""proxy.py ADAPTER CODE: runs CODE with `request`, `op`, `reply` and `events`, then replies."""
import json
import os
import subprocess
import sys
import time

adapter = subprocess.Popen([sys.argv[1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
code = compile(sys.argv[2], "code", "exec")
scope = {"os": os, "sys": sys, "time": time, "subprocess": subprocess}
for line in sys.stdin:
    print(line, end="", file=adapter.stdin, flush=True)
    request, reply = json.loads(line), json.loads(adapter.stdout.readline())
    scope.update(request=request, op=request["op"], reply=reply,
                 events=reply.setdefault("events", []))
    exec(code, scope)
    print(json.dumps(reply), flush=True)
