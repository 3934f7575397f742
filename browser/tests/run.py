"""Serves the repository on localhost, and runs the tests of page.js in headless Chromium.

The one argument, if given, picks the tests whose names contain it. scripts/browser builds them first.
"""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

ROOT = Path(__file__).resolve().parents[2]

# A browser compiles its shaders on one thread, which is most of the time, so the tests are dealt out to several.
BROWSERS = 2

# The run fails if no test ends for this long.
PATIENCE_SECONDS = 1800

FLAGS = [
    "--headless",
    # Without a GPU, this gives a software adapter.
    "--enable-unsafe-webgpu",
    "--no-first-run",
    # Nothing but localhost is needed.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]

# What the pages have posted: the path and the body.
reports: queue.Queue[tuple[str, str]] = queue.Queue()


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments, directory=str(ROOT))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_response(204)
        self.end_headers()
        reports.put((self.path, body))

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


@contextlib.contextmanager
def chromium(url: str) -> Iterator[None]:
    """Keeps a browser open on `url`, and reports it as a failure if it exits."""
    # Chromium refuses to start as root with its sandbox.
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        log = Path(profile, "output.log")
        command = [os.environ.get("CHROMIUM", "chromium"), *FLAGS, *sandbox, f"--user-data-dir={profile}", url]
        with log.open("w") as output:
            browser = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)

        def watch() -> None:
            reports.put(("/failed", f"the browser exited with {browser.wait()}:\n{log.read_text()}"))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(browser.pid, signal.SIGKILL)
            watcher.join()


def count_passed() -> int:
    """Prints the pages' reports until all have finished, and exits at the first that fails."""
    counts: list[int] = []
    while len(counts) < BROWSERS:
        try:
            path, body = reports.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            sys.exit(f"failed: no test has ended for {PATIENCE_SECONDS} s")
        if path == "/log":
            print(body, flush=True)
        elif path == "/passed":
            counts.append(int(body))
        else:
            sys.exit(f"failed: {body}")
    return sum(counts)


def main() -> None:
    settings = {
        "filter": sys.argv[1] if len(sys.argv) > 1 else "",
        "cases": os.environ.get("ARGREDUCE_CASES", "24"),
        "seed": os.environ.get("ARGREDUCE_SEED", "0"),
        "shares": BROWSERS,
    }
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    page = f"http://127.0.0.1:{server.server_port}/browser/tests/index.html"
    with contextlib.ExitStack() as browsers:
        for share in range(BROWSERS):
            browsers.enter_context(chromium(f"{page}?{urlencode({**settings, 'share': share})}"))
        passed = count_passed()
    if passed == 0:
        sys.exit(f"failed: no test has {settings['filter']!r} in its name")
    print(f"{passed} tests passed")


if __name__ == "__main__":
    main()
