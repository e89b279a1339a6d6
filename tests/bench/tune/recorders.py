"""Building programs so that they trace themselves, and running them."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@contextmanager
def serving(words: list[str], env: dict[str, str], log: Path) -> Iterator[str]:
    """Runs a server, and gives the loopback port that it announces in `log`."""
    with log.open("w") as sink, subprocess.Popen(words, env=env, stderr=sink) as server:
        try:
            while not (found := re.search(r"127\.0\.0\.1:([1-9]\d*)\D", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(f"{words[0]} did not start: {log.read_text()}")
                time.sleep(0.02)
            yield found[1]
        finally:
            server.terminate()
