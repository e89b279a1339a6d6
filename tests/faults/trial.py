"""One run of a scenario with one fault, in a folder that holds only the file `out`."""

import contextlib
import gzip
import http.server
import mmap
import os
import select
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

KINDS = ["alloc", "map", "thread", "write", "descriptor"]
OLD = b"the old output\n"

# As in plan.h.
OFF, SURVEY, FAIL_ONE, FAIL_FROM = range(4)
PLAN_HEAD, PLAN_SITE, PLAN_SITES = struct.Struct("4Q"), struct.Struct("2Q"), 1 << 15

# Patience is counted in these, so that it does not run out while the whole sweep is suspended.
TICK = 0.25


class Fault(NamedTuple):
    kind: str
    mode: int
    site: int
    call: int

    def __str__(self):
        on = " on" if self.mode == FAIL_FROM else ""
        return f"--kind {self.kind} --site {self.site:x}, call {self.call}{on}"


@dataclass
class Outcome:
    status: object = None
    errors: str = ""
    files: dict = field(default_factory=dict)
    replies: list = field(default_factory=list)
    reached: bool = False
    sites: dict = field(default_factory=dict)


class Plan:
    def __init__(self, path, fault):
        self.fault = fault
        with open(path, "w+b") as file:
            file.truncate(PLAN_HEAD.size + PLAN_SITES * PLAN_SITE.size)
            self.memory = mmap.mmap(file.fileno(), 0)
        PLAN_HEAD.pack_into(self.memory, 0, OFF, fault.site, fault.call, 0)

    def arm(self, on=True):
        self.memory[0] = self.fault.mode if on else OFF

    def is_reached(self):
        return PLAN_HEAD.unpack_from(self.memory)[3] >= self.fault.call > 0

    def sites(self):
        table = self.memory[PLAN_HEAD.size:] if self.fault.mode == SURVEY else b""
        return {site: calls for site, calls in PLAN_SITE.iter_unpack(table) if calls}


def serve_bytes(body):
    """Returns the address of a stand-in for a service, which answers every request with `body`."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                super().handle()

        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"


class Bench:
    def __init__(self, build, scratch, patience):
        self.tools, self.scratch, self.patience = build / "tests/faults", scratch, patience
        weft, tour = build / "bin/weft", build / "tests/programs/tour"
        trace, log, ring = (scratch / name for name in ["trace", "log", "ring"])
        with open(log, "w") as errors:
            subprocess.run([weft, "record", "-o", trace, "--", tour], stdout=subprocess.DEVNULL,
                           stderr=errors, env=os.environ | {"GODEBUG": "gctrace=1"}, check=True)
        subprocess.run([tour, "die", "-"],
                       env=os.environ | {"WEFT_RING": "4MiB", "WEFT_RING_FILE": ring})
        for file in trace, log:
            file.with_suffix(".gz").write_bytes(gzip.compress(file.read_bytes()))
        self.words = {"WEFT": weft, "TOUR": tour, "SERVED": self.tools / "served", "TRACE": trace,
                      "LOG": log, "RING": ring, "GZIPPED_LOG": log.with_suffix(".gz"),
                      "GZIPPED_TRACE": trace.with_suffix(".gz"),
                      "URL": serve_bytes(trace.read_bytes())}

    def await_readable(self, file, meanwhile=lambda: None):
        for _ in range(int(self.patience / TICK)):
            if select.select([file], [], [], TICK)[0]:
                return
            meanwhile()
        raise TimeoutError

    def start(self, scenario, kind, top):
        command = [self.words.get(word, word) for word in scenario.command.split()]
        environment = os.environ | scenario.environment | {
            "FAULT_PLAN": top / "plan", "TMPDIR": top / "folder", "GOMAXPROCS": "2"}
        if kind == "alloc":
            environment["LD_PRELOAD"] = self.tools / "failing_malloc.so"
        else:
            command = [self.tools / "inject", kind] + command
        with open(top / "folder/stdout", "w") as stdout, open(top / "errors", "w") as errors:
            return subprocess.Popen(
                command, bufsize=0, cwd=top / "folder", env=environment, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE if scenario.talks else stdout, stderr=errors,
                process_group=0)

    def drive(self, scenario, child, plan, outcome):
        try:
            outcome.replies = scenario.converse(self, child, plan)
            child.stdin.close()
            with open(os.pidfd_open(child.pid)) as ended:
                self.await_readable(ended)
            outcome.status = child.wait()
        except TimeoutError:
            outcome.status = "a hang"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

    def run(self, scenario, fault):
        top, outcome = Path(tempfile.mkdtemp(dir=self.scratch)), Outcome()
        (top / "folder").mkdir()
        (top / "folder/out").write_bytes(OLD)
        plan = Plan(top / "plan", fault)
        plan.arm(scenario.fails_from_start)
        with self.start(scenario, fault.kind, top) as child:
            self.drive(scenario, child, plan, outcome)
        outcome.errors = (top / "errors").read_text(errors="replace")
        outcome.files = {path.name: path.read_bytes()
                         for path in (top / "folder").rglob("*") if path.is_file()}
        outcome.reached, outcome.sites = plan.is_reached(), plan.sites()
        shutil.rmtree(top)
        return outcome

    def read(self, trace, *command):
        return subprocess.run([self.words["WEFT"], *command, "-"], input=trace,
                              capture_output=True)
