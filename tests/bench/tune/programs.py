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
from dataclasses import dataclass
from pathlib import Path

# Given to the Go build as an overlay, so that a tool with no flag for it records a trace.
TRACE_HOOK = """package trace

import (
    "internal/runtime/exithook"
    "os"
)

func init() {
    if file, err := os.Create(os.Getenv("BENCH_TRACE")); err == nil && Start(file) == nil {
        exithook.Add(exithook.Hook{F: Stop, RunOnFailure: true})
    }
}
"""

# Runs the program in the given environment, writes its trace to the path and returns its log.
Recorder = Callable[[dict[str, str], Path], str]


@dataclass
class Bench:
    """Where things are."""

    build: Path
    work: Path

    def go(self, *arguments: str) -> str:
        """Runs the go command and returns its output."""
        return subprocess.run(["go", *arguments], check=True, stdout=subprocess.PIPE, text=True,
                              cwd=self.work).stdout.strip()

    def source(self, package: str) -> Path:
        """The folder of a package of the Go distribution."""
        return Path(self.go("env", "GOROOT")).resolve() / "src" / package

    def traced_tool(self, name: str) -> str:
        """Builds a command of the Go distribution, changed only to honour BENCH_TRACE."""
        binary = self.work / name
        if not binary.exists():
            (self.work / "hook.go").write_text(TRACE_HOOK)
            (self.work / "import.go").write_text('package main\nimport _ "runtime/trace"\n')
            overlay = {str(self.source("runtime/trace") / "hook.go"): "hook.go",
                       str(self.source(f"cmd/{name}") / "hook.go"): "import.go"}
            (self.work / "overlay.json").write_text(json.dumps({"Replace": overlay}))
            self.go("build", "-overlay=overlay.json", "-o", str(binary), f"cmd/{name}")
        return str(binary)

    def files_of(self, package: str) -> list[str]:
        """A package's Go files."""
        return self.go("list", "-f", "{{range .GoFiles}}{{$.Dir}}/{{.}}\n{{end}}", package).split()

    def imports_of(self, package: str) -> tuple[dict[str, str], dict[str, str]]:
        """Where each of a package's imports leads, and the compiled file of each dependency."""
        about = json.loads(self.go("list", "-json=Imports,ImportMap", package))
        paths = {path: path for path in about["Imports"]} | about.get("ImportMap", {})
        listing = self.go("list", "-export", "-deps", "-f",
                          "{{if .Export}}{{.ImportPath}}={{.Export}}{{end}}", *about["Imports"])
        return paths, dict(line.split("=") for line in listing.split())

    def import_config(self, package: str, renames: bool) -> str:
        """Writes the -importcfg file that the compiler and the linker need for a package."""
        paths, files = self.imports_of(package)
        config = self.work / (package.replace("/", "-") + ".importcfg")
        lines = [f"importmap {a}={b}\n" for a, b in paths.items() if renames and a != b]
        config.write_text("".join(lines + [f"packagefile {a}={b}\n" for a, b in files.items()]))
        return str(config)


def command(*words: str, cwd: Path | None = None) -> Recorder:
    """Records a command that takes its trace's path from BENCH_TRACE, or in place of {trace}."""
    def record(env: dict[str, str], trace: Path) -> str:
        return subprocess.run([word.replace("{trace}", str(trace)) for word in words],
                              env=env | {"BENCH_TRACE": str(trace)}, cwd=cwd, check=True, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr
    return record


def compiler(bench: Bench) -> Recorder:
    """Go's compiler, on net/http."""
    return command(bench.go("tool", "-n", "compile"), "-traceprofile={trace}", "-std", "-c=2",
                   "-p=net/http", "-o", str(bench.work / "http.a"), "-importcfg",
                   bench.import_config("net/http", renames=True),
                   *bench.files_of("net/http"))


def vet(bench: Bench) -> Recorder:
    """go vet's analyzer, on the largest package of the compiler."""
    package = "cmd/compile/internal/ssa"
    paths, files = bench.imports_of(package)
    config = bench.work / "vet.cfg"
    config.write_text(json.dumps({
        "ID": package, "Compiler": "gc", "ImportPath": package, "GoFiles": bench.files_of(package),
        "ImportMap": paths, "PackageFile": files, "VetxOutput": str(bench.work / "vet.out")}))
    return command(bench.traced_tool("vet"), "-json", str(config))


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

    def record(env: dict[str, str], trace: Path, seconds: int = 6) -> str:
        log = bench.work / "rclone.log"
        with log.open("w") as sink, subprocess.Popen(
                [binary, "rcd", "--rc-no-auth", "--rc-addr=127.0.0.1:0", "--config=/dev/null"],
                env=env, stderr=sink) as server:
            try:
                while not (found := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                    if server.poll() is not None:
                        raise RuntimeError(f"rclone did not start: {log.read_text()}")
                    time.sleep(0.1)
                time.sleep(0.5)
                before = len(log.read_text())
                with ThreadPoolExecutor() as pool:
                    tracing = pool.submit(call, f"{found[0]}/debug/pprof/trace?seconds={seconds}")
                    time.sleep(0.2)
                    for _ in range(2):
                        call(f"{found[0]}/operations/list", {
                            "fs": tree, "remote": "",
                            "opt": {"recurse": True, "showHash": True, "hashTypes": ["crc32"]}})
                    covered = not tracing.done()
                    trace.write_bytes(tracing.result())
                lines = log.read_text()[before:]
            finally:
                server.terminate()
        # The trace's length is fixed in advance, and a slow machine needs a longer one.
        return lines if covered else record(env, trace, 2 * seconds)

    return record


def weft_cache(bench: Bench) -> Recorder:
    """samples/cache, on weft's own collector."""
    return command(str(bench.build / "bin/weft"), "record", "-o", "{trace}", "--",
                   str(bench.build / "samples/cache"))


def linker(bench: Bench) -> Recorder:
    """Go's linker, on vet."""
    archive = bench.go("list", "-export", "-f", "{{.Export}}", "cmd/vet")
    return command(bench.traced_tool("link"), "-o", str(bench.work / "linked"), "-importcfg",
                   bench.import_config("cmd/vet", renames=False), archive)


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
    "types": library_benchmark("go/types", "Check$/^http$/^funcbodies$/^info", 8),
    "json-decode": library_benchmark("encoding/json", "CodeUnmarshal", 100),
    "parser": library_benchmark("go/parser", "Parse", 600),
}

# The published errors are of these.
REPORTED: dict[str, Callable[[Bench], Recorder]] = {
    "compile": compiler,
    "vet": vet,
    "gofmt": gofmt,
    "rclone": rclone,
    "weft-cache": weft_cache,
}
