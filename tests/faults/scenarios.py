"""What is run under faults, and what must come of it."""

import contextlib
import gzip
import http.client
import json
import re

from trial import OLD

MESSAGE = re.compile(r"(?m)^(weft|tour|served|fatal error): .*(memory|threads?|space|open files|"
                     r"temporarily unavailable)")

# A frame whose name cannot be read is shown by its address, or says so.
FRAME = re.compile(rb"add_up_list|write_profile|serve\b|0x[0-9a-f]{4}|<out of memory>")


def flaw_in_trace(bench, trace, goroutines=None):
    """It must be whole and make so many goroutines or, with None, at least open."""
    run = bench.read(trace, "summary", "--json")
    if run.returncode or (goroutines is not None and not json.loads(run.stdout)["complete"]):
        return f"a bad trace: {run.stderr}"
    if goroutines and json.loads(run.stdout)["goroutines"]["created"] < goroutines:
        return "a trace that lacks goroutines"
    if goroutines and not FRAME.search(bench.read(trace, "dump", "--stacks").stdout):
        return "a trace without stacks"


def flaw_in_profile(profile):
    try:
        return not FRAME.search(gzip.decompress(profile)) and "a profile without stacks"
    except (OSError, EOFError):
        return "a bad profile"


class Command:
    """Either succeeds with the same result, or exits with 2 and a message, and leaves the old
    output as it was."""

    talks, fails_from_start = False, True

    def __init__(self, command, piped=None, **environment):
        self.command, self.piped, self.environment = command, piped, environment
        self.is_cli_alone = command.startswith("WEFT") and "TOUR" not in command

    def converse(self, bench, child, plan):
        if self.piped:
            with contextlib.suppress(BrokenPipeError):
                child.stdin.write(bench.words[self.piped].read_bytes())

    def flaw(self, bench, outcome, clean):
        if outcome.status == 0:
            return self.flaw_in_success(bench, outcome, clean)
        if outcome.status != 2:
            return f"exit by {outcome.status}"
        if not MESSAGE.search(outcome.errors):
            return "no clear message"
        if any(name not in ("out", "stdout") and not self.may_leave(name, outcome, clean)
               for name in outcome.files):
            return f"litter in {sorted(outcome.files)}"
        out = outcome.files.get("out")
        return out not in (OLD, clean.files["out"]) and self.flaw_in_remains(bench, out)

    def flaw_in_success(self, bench, outcome, clean):
        files = outcome.files
        if files.keys() != clean.files.keys() or files["stdout"] != clean.files["stdout"]:
            return f"a wrong result in {sorted(files)}"
        return files != clean.files and self.flaw_in_output(bench, outcome)

    def flaw_in_output(self, bench, outcome):
        return "a wrong result"

    def may_leave(self, name, outcome, clean):
        return outcome.files[name] == clean.files.get(name)

    def flaw_in_remains(self, bench, out):
        return "the old output lost"


class Recording(Command):
    """What could be saved of a recording is kept."""

    def flaw_in_output(self, bench, outcome):
        warned = MESSAGE.search(outcome.errors)
        return flaw_in_trace(bench, outcome.files["out"], None if warned else 200)

    def may_leave(self, name, outcome, clean):
        return name in outcome.errors or name.endswith(".partial") and bool(
            re.search("fatal error|weft_trace_stop|could not be written", outcome.errors))

    def flaw_in_remains(self, bench, out):
        return flaw_in_trace(bench, out) if out else "the old output lost"


class Triggered(Command):
    """The program runs on, and either leaves a whole snapshot or says why not."""

    def flaw_in_success(self, bench, outcome, clean):
        new = outcome.files.keys() - {"out", "stdout"}
        if outcome.files["stdout"] != clean.files["stdout"]:
            return "a wrong result"
        if not new:
            return not MESSAGE.search(outcome.errors) and "no snapshot and no message"
        if len(new) > 1 or not min(new).endswith(".snapshot.trace"):
            return f"litter in {sorted(new)}"
        return flaw_in_trace(bench, outcome.files[min(new)], 200)

    def may_leave(self, name, outcome, clean):
        return name.endswith((".ring", ".snapshot.trace"))


class Profile(Command):
    def flaw_in_output(self, bench, outcome):
        return flaw_in_profile(outcome.files["out"])

    def flaw_in_remains(self, bench, out):
        return None  # the program opened the file itself


class Serving(Command):
    """The debug library starts and stops."""

    talks = True

    def __init__(self):
        super().__init__("SERVED")


class Page(Serving):
    """The reply is right, or plainly a failure. With the fault gone, the next one is right."""

    fails_from_start = False

    def __init__(self, path, pattern=None, afterwards=None):
        super().__init__()
        self.path, self.pattern, self.afterwards = path, pattern, afterwards

    def get(self, bench, port, plan):
        """Returns the body, or None for a failure that a client cannot miss."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            try:
                connection.request("GET", self.path)
                # A server with no descriptors rightly waits for one.
                bench.await_readable(connection.sock, lambda: plan.arm(not plan.is_reached()))
                reply = connection.getresponse()
                return reply.read() if reply.status < 500 else None
            except (ConnectionError, http.client.IncompleteRead):
                return None

    def converse(self, bench, child, plan):
        bench.await_readable(child.stdout)
        port = int(child.stdout.readline())
        plan.arm()
        first = self.get(bench, port, plan)
        plan.arm(False)
        return [first, self.get(bench, port, plan) if first is None or self.afterwards else first]

    def flaw_in_success(self, bench, outcome, clean):
        first, second = outcome.replies
        if second is None or self.afterwards and not re.search(self.afterwards, second):
            return "no recovery"
        body = second if first is None else first
        if not self.pattern:
            return flaw_in_trace(bench, body, 0)
        with contextlib.suppress(OSError, EOFError):
            body = gzip.decompress(body)
        return not re.search(self.pattern, body, re.S) and f"a wrong reply: {body[-200:]}"


SCENARIOS = {
    "runtime": Command("TOUR"),
    "trace": Recording("TOUR trace out"),
    "ring": Recording("TOUR ring out"),
    "triggered": Triggered("TOUR", WEFT_RING="4MiB", WEFT_TRIGGERS="task=1ns"),
    "profile": Profile("TOUR profile out"),
    "serve": Serving(),
    "serve-index": Page("/debug/pprof/", rb"</html>\n$"),
    "serve-metrics": Page("/metrics", rb"_goroutines \d.*\d\n$"),
    "serve-heap": Page("/debug/pprof/heap?gc=1", rb"inuse_space"),
    "serve-cpu": Page("/debug/pprof/profile?seconds=0.001", rb"nanoseconds"),
    "serve-text": Page("/debug/pprof/goroutine?debug=1", rb"^goroutine profile: total 1\n1 @",
                       afterwards=rb"serve\b.*served.c:\d"),
    "serve-dump": Page("/debug/pprof/goroutine?debug=2", rb"goroutine 1 \[.*\n$"),
    "serve-trace": Page("/debug/pprof/trace?seconds=0.001"),
    "serve-ring": Page("/debug/pprof/ring?format=weft"),
    "record": Recording("WEFT record -o out -- TOUR"),
    "record-ring": Recording("WEFT record -o out --ring 4MiB -- TOUR"),
    "record-url": Command("WEFT record -o out -H Authorization:none URL"),
    "recover": Recording("WEFT recover -o out RING"),
    "summary": Command("WEFT summary --json TRACE"),
    "summary-log": Command("WEFT summary GZIPPED_LOG"),
    "explain": Command("WEFT explain -", piped="TRACE"),
    "leaks": Command("WEFT leaks --json TRACE"),
    "diff": Command("WEFT diff TRACE TRACE"),
    "check": Command("WEFT check --max gc.cycles=100 TRACE"),
    "goroutines": Command("WEFT goroutines GZIPPED_TRACE"),
    "pprof": Command("WEFT pprof -o out TRACE"),
    "plot": Command("WEFT plot --kind heap,procs -o . TRACE"),
    "tune": Command("WEFT tune --json LOG"),
    "report": Command("WEFT report -o out TRACE"),
    "export": Command("WEFT export --format perfetto -o out TRACE"),
    "export-go": Command("WEFT export --format go -o out TRACE"),
    "dump": Command("WEFT dump --json --to 1ms TRACE"),
}
