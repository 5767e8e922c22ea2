"""A scheduler to start from. Run it, then: berth serve --external-scheduler http://127.0.0.1:8080"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def choose(vm):
    return vm["HOST_IDS"][vm["ID"] % len(vm["HOST_IDS"])]


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        vms = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["VMS"]
        answers = [{"ID": vm["ID"], "HOST_ID": choose(vm)} for vm in vms if vm["HOST_IDS"]]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"VMS": answers}).encode())


port = int(sys.argv[1]) if sys.argv[1:] else 8080
server = ThreadingHTTPServer(("127.0.0.1", port), Scheduler)
print(f"Listening on http://127.0.0.1:{port}", file=sys.stderr)
server.serve_forever()
