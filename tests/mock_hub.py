"""A Hugging Face hub on loopback, with its Xet storage, that can be told to misbehave."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME, COMMIT, WEIGHTS = "test/tiny", "a" * 40, "model.safetensors"
RUBBISH = b"<html><body>Please sign in to the network</body></html>"


class MockHub(ThreadingHTTPServer):
    """`faults` maps "api", "file", "weights" or "xet" to one of the cases of `_Handler.answer`."""

    daemon_threads = True

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.fetched, self.asked, self.faults, self.xet = files, [], [], {}, False
        self.others = {}  # the files of further repositories, by name
        self.branches = {}  # each with its own files; with main among them, main has moved on
        self.url, self.closing = f"http://127.0.0.1:{self.server_port}", threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.split("?")[0]
        revision = named[1] if (named := re.search("/(?:resolve|revision)/([^/]+)", path)) else "main"
        commits = {branch: hashlib.sha1(branch.encode()).hexdigest() for branch in hub.branches}
        revision = next((branch for branch, commit in commits.items() if commit == revision), revision)
        files = ({"main": hub.files, COMMIT: hub.files} | hub.branches).get(revision)
        other = next((name for name in hub.others if f"{name}/" in f"{path}/"), None)
        files = hub.others[other] if other else files
        commit = commits.get(revision, COMMIT)
        file, headers = path[named.end() + 1 :] if named else "", {"X-Repo-Commit": commit}
        hub.asked.append(path)
        if path == "/xet-token":
            token = {"casUrl": f"{hub.url}/cas", "accessToken": "mock", "exp": 2**32}
            names = "X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration"
            self.answer("token", json.dumps(token).encode(), dict(zip(names, token.values(), strict=True)))
        elif path.startswith("/cas"):
            self.answer("xet", b'{"terms": []}', {})
        elif "test/gated" in path and "/resolve/" in path:
            self.send(403, {"X-Error-Code": "GatedRepo"})
        elif NAME not in path and "test/gated" not in path and not other:
            self.send(404, {"X-Error-Code": "RepoNotFound"})
        elif revision == "unmirrored" and path.startswith("/api/"):  # a mirror lists it, and hasn't its files
            self.answer("api", json.dumps({"id": NAME, "siblings": [{"rfilename": n} for n in hub.files]}).encode(), {})
        elif revision == "unmirrored":
            self.send(404, {})
        elif files is None:
            self.send(404, {"X-Error-Code": "RevisionNotFound"})
        elif path.startswith("/api/"):
            listing = {"id": NAME, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            self.answer("api", json.dumps(listing).encode(), {})
        elif file not in files:
            self.send(404, headers | {"X-Error-Code": "EntryNotFound"})
        else:
            digest = hashlib.sha256(files[file]).hexdigest()
            headers["ETag"] = f'"{digest}"'
            if hub.xet and file == WEIGHTS:
                headers |= {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{hub.url}/xet-token"}
            if self.command == "GET":
                hub.fetched.append(file)
            self.answer("weights" if file == WEIGHTS and self.command == "GET" else "file", files[file], headers)

    do_HEAD = do_POST = do_GET

    def answer(self, part, body, headers):
        match self.server.faults.get(part):
            case "refuses":
                self.send(503, {})
            case "absent":
                self.send(404, {})
            case "unauthorised":
                self.send(401, {"X-Error-Message": "Invalid credentials in Authorization header"})
            case "limits":
                self.send(429, {"Retry-After": 300})
            case "hangs":
                self.server.closing.wait(60)
            case "breaks off":
                self.send(200, headers | {"Content-Length": len(body)}, body[: len(body) // 2])
            case "rubbish":
                self.send(200, {"Content-Type": "text/html"}, RUBBISH)
            case None:
                self.send(200, headers, body)

    def send(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
