"""The programs whose reruns `weft tune` must predict, and how each is built and recorded."""

import json
import os
import re
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recorders import Bench, Recorder, command, serving


def compiler(bench: Bench) -> Recorder:
    """Go's compiler, on net/http."""
    return command(bench.go("tool", "-n", "compile"), "-traceprofile={trace}", "-std", "-c=2",
                   "-p=net/http", "-o", str(bench.work / "http.a"), "-importcfg",
                   bench.import_config("net/http", renames=True),
                   *bench.files_of("net/http"))


def analyzer(tool: str, package: str) -> Callable[[Bench], Recorder]:
    """What go vet or go fix runs for one package."""
    def prepare(bench: Bench) -> Recorder:
        paths, files = bench.imports_of(package)
        config = bench.work / f"{tool}.cfg"
        config.write_text(json.dumps({
            "ID": package, "Compiler": "gc", "ImportPath": package, "ImportMap": paths,
            "GoFiles": bench.files_of(package), "PackageFile": files,
            "VetxOutput": str(bench.work / f"{tool}.out")}))
        return command(bench.traced_tool(tool), "-json", str(config))
    return prepare


def objdump(bench: Bench) -> Recorder:
    """Go's disassembler, on a part of the go command."""
    return command(bench.traced_tool("objdump"), "-s", "^(runtime|net|cmd)",
                   str(bench.source("../bin/go").resolve()))


def trace_tool(bench: Bench) -> Recorder:
    """go tool trace, making a profile from the trace of a busy scheduler."""
    given = bench.work / "given.trace"
    go_workload("pingpong", 0.1)(bench)({}, given)
    return command(bench.traced_tool("trace"), "-pprof=sched", str(given))


def gofmt(bench: Bench) -> Recorder:
    """gofmt, on the standard library's network and cryptography packages."""
    return command(bench.traced_tool("gofmt"), "-l", str(bench.source("net")),
                   str(bench.source("crypto")))


def find_rclone() -> str:
    """An rclone whose traces weft reads: the one on the PATH, or else conda-forge's."""
    if found := shutil.which("rclone"):
        about = subprocess.run([found, "version"], check=True, stdout=subprocess.PIPE, text=True)
        if (minor := re.search(r"go1\.(\d+)", about.stdout)) and int(minor[1]) >= 22:
            return found
    prefix = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft/rclone"
    if not (prefix / "bin/rclone").exists():
        if not shutil.which("micromamba"):
            raise SystemExit("this needs an rclone built with Go 1.22 or later: "
                             "put it on the PATH, or install micromamba to fetch it")
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", str(prefix), "-c", "conda-forge",
                        "rclone"], check=True)
    return str(prefix / "bin/rclone")


def rclone(bench: Bench) -> Recorder:
    """rclone as a service, listing and hashing the Go distribution's files on request."""
    tree, binary = str(bench.source("")), find_rclone()

    def call(url: str, arguments: dict[str, object] | None = None) -> bytes:
        body = None if arguments is None else json.dumps(arguments).encode()
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return bytes(reply.read())

    seconds = 2.0

    def record(env: dict[str, str], trace: Path) -> str:
        nonlocal seconds
        log = bench.work / "rclone.log"
        with serving([binary, "rcd", "--rc-no-auth", "--rc-addr=127.0.0.1:0", "--config=/dev/null"],
                     env, log) as port, ThreadPoolExecutor() as pool:
            url = f"http://127.0.0.1:{port}"
            time.sleep(0.2)
            before = len(log.read_text())
            tracing = pool.submit(call, f"{url}/debug/pprof/trace?seconds={seconds}")
            time.sleep(0.1)
            for _ in range(2):
                call(f"{url}/operations/list", {
                    "fs": tree, "remote": "",
                    "opt": {"recurse": True, "showHash": True, "hashTypes": ["crc32"]}})
            covered = not tracing.done()
            trace.write_bytes(tracing.result())
            lines = log.read_text()[before:]
        if covered:
            return lines
        seconds *= 1.4  # The trace's length is fixed in advance, and this machine needs more.
        return record(env, trace)

    return record


def kvserver(bench: Bench) -> Recorder:
    """samples/kvserver on weft's collector, filled and overwritten by redis-benchmark."""
    def record(env: dict[str, str], trace: Path) -> str:
        log = bench.work / "kvserver.log"
        with serving([str(bench.build / "bin/weft"), "record", "-o", str(trace), "--",
                      str(bench.build / "samples/kvserver"), "--port", "0"], env, log) as port:
            subprocess.run(["redis-benchmark", "-p", port, "-t", "set", "-n", "600000", "-r",
                            "40000", "-d", "600", "-P", "32"], check=True, capture_output=True)
        return log.read_text()
    return record


def weft_cache(bench: Bench) -> Recorder:
    """samples/cache, on weft's own collector."""
    return command(str(bench.build / "bin/weft"), "record", "-o", "{trace}", "--",
                   str(bench.build / "samples/cache"))


def linker(bench: Bench) -> Recorder:
    """Go's linker, on the compiler."""
    archive = bench.go("list", "-export", "-f", "{{.Export}}", "cmd/compile")
    return command(bench.traced_tool("link"), "-o", str(bench.work / "linked"), "-importcfg",
                   bench.import_config("cmd/compile", renames=False), archive)


def go_list(bench: Bench) -> Recorder:
    """The go command, describing every package of the distribution."""
    return command(str(bench.source("../bin/go").resolve()), "list", "-debug-runtime-trace={trace}",
                   "-json", "-test", "std", "cmd", cwd=bench.work)


def library_benchmark(package: str, name: str, times: int) -> Callable[[Bench], Recorder]:
    """A benchmark from the standard library's tests, for a fixed number of rounds."""
    def prepare(bench: Bench) -> Recorder:
        binary = bench.work / (os.path.basename(package) + ".test")
        if not binary.exists():
            bench.go("test", "-c", "-vet=off", "-o", str(binary), package)
        return command(str(binary), "-test.run=^$", f"-test.bench=^Benchmark{name}$",
                       f"-test.benchtime={times}x", "-test.trace={trace}",
                       cwd=bench.source(package))
    return prepare


def go_workload(name: str, scale: float) -> Callable[[Bench], Recorder]:
    """One of the runtime benchmark's workloads, in Go. They lean hard on assists."""
    def prepare(bench: Bench) -> Recorder:
        binary = str(bench.work / "workloads")
        bench.go("build", "-C", str(Path(__file__).resolve().parents[1] / "peers"), "-o", binary)
        return command(binary, f"-scale={scale}", "-trace={trace}", name)
    return prepare


def shape(name: str) -> Callable[[Bench], Recorder]:
    """One of the heaps in shapes.go."""
    def prepare(bench: Bench) -> Recorder:
        binary = str(bench.work / "shapes")
        bench.go("build", "-o", binary, str(Path(__file__).resolve().with_name("shapes.go")))
        return command(binary, "{trace}", name)
    return prepare


def weft_trees(bench: Bench) -> Recorder:
    """The twin of one of them, on weft's collector."""
    return command(str(bench.build / "bench/workloads"), "-scale", "0.5", "-trace", "{trace}",
                   "trees")


# The model's constants and ranges were chosen on these.
FITTED: dict[str, Callable[[Bench], Recorder]] = {
    "go-trees": go_workload("trees", 0.4),
    "go-cache": go_workload("cache", 0.5),
    "weft-trees": weft_trees,
    "link": linker,
    "go-list": go_list,
    "gofmt": gofmt,
    "weft-cache": weft_cache,
    "json-decode": library_benchmark("encoding/json", "CodeUnmarshal", 50),
    "parser": library_benchmark("go/parser", "Parse", 300),
    "types": library_benchmark("go/types", "Check$/^http$/^funcbodies$/^info", 8),
} | {name: shape(name) for name in ("steady", "blobs", "replace", "paced", "growing", "batches")}

# The published errors are of these. Changing the model to suit one moves it to the list above.
REPORTED: dict[str, Callable[[Bench], Recorder]] = {
    "compile": compiler,
    "vet": analyzer("vet", "cmd/compile/internal/ssa"),
    "rclone": rclone,
    "fix": analyzer("fix", "runtime"),
    "objdump": objdump,
    "trace": trace_tool,
    "http": library_benchmark("net/http", "ClientServerParallel$/^64$/^h1", 15000),
    "kvserver": kvserver,
}
