#!/usr/bin/env python3
"""Measures how well `weft tune` predicts.

Each program is recorded once at GOGC=100, as a trace and a gctrace log of the same run. It is then
rerun, traced as before, under five other settings. The truth is what each rerun's own gctrace lines
say, read here and not by weft.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from programs import FITTED, REPORTED, Bench, Recorder

# The highest median error that passes, for each figure.
TARGETS = {"cycles": 0.10, "peak_heap_bytes": 0.10, "gc_cpu_ns": 0.25}
INPUTS = ("trace", "log")
MIB = 1 << 20
CYCLE = re.compile(r"([\d.]+)\+([\d.]+)/([\d.]+)/[\d.]+\+([\d.]+) ms cpu, \d+->(\d+)->\d+ MB")


@dataclass
class Outcome:
    """One figure of one rerun, beside its prediction."""

    program: str
    setting: str
    source: str
    figure: str
    truth: float
    predicted: float
    within_range: bool

    @property
    def error(self) -> float:
        """Signed, as a share of the truth."""
        return self.predicted / self.truth - 1


def measure(log: Path) -> dict[str, float]:
    """The figures that a log holds."""
    cycles = [[float(figure) for figure in line] for line in CYCLE.findall(log.read_text())]
    return {"cycles": len(cycles),
            "peak_heap_bytes": max(((cycle[4] + 0.5) * MIB for cycle in cycles), default=0),
            "gc_cpu_ns": sum(sum(cycle[:4]) for cycle in cycles) * 1e6}


def run(record: Recorder, setting: str, stem: Path) -> None:
    """Leaves a run's trace and log at `stem`."""
    env = {name: value for name, value in os.environ.items() if name != "GOMEMLIMIT"}
    env |= dict(part.split("=") for part in setting.split(",")) | {"GODEBUG": "gctrace=1"}
    stem.with_suffix(".log").write_text(record(env, stem.with_suffix(".trace")))


def settings_for(recording: Path) -> list[str]:
    """Three values of GOGC, a roomy limit, and one that leaves less heap than the recording had."""
    peak = round(measure(recording.with_suffix(".log"))["peak_heap_bytes"] / MIB)
    runtime_needs = 8
    return ["GOGC=50", "GOGC=200", "GOGC=400",
            f"GOGC=off,GOMEMLIMIT={2 * peak + runtime_needs}MiB",
            f"GOGC=400,GOMEMLIMIT={peak * 9 // 10 + runtime_needs}MiB"]


def record_all(bench: Bench, name: str) -> None:
    """Records a program and reruns it."""
    record = (FITTED | REPORTED)[name](bench)
    folder = bench.work / "runs" / name
    folder.mkdir(parents=True, exist_ok=True)
    run(record, "GOGC=400", folder / "rerun")  # only to fill the page cache
    run(record, "GOGC=100", folder / "recording")
    for index, setting in enumerate(settings_for(folder / "recording")):
        run(record, setting, folder / "rerun")
        (folder / "rerun.log").replace(folder / f"rerun{index}.log")


def compare(bench: Bench, name: str) -> list[Outcome]:
    """Asks weft about each rerun."""
    folder = bench.work / "runs" / name
    settings = settings_for(folder / "recording")
    outcomes = []
    for source in INPUTS:
        report = subprocess.run([str(bench.build / "bin/weft"), "tune", "--json",
                                 str(folder / f"recording.{source}"),
                                 *(f"--what-if={setting}" for setting in settings)],
                                check=True, stdout=subprocess.PIPE).stdout
        for index, entry in enumerate(json.loads(report)["what_if"]):
            for figure, truth in measure(folder / f"rerun{index}.log").items():
                low, high = entry["range"][figure]
                if truth:  # a rerun that never collected has no peak to compare with
                    outcomes.append(Outcome(name, settings[index], source, figure, truth,
                                            entry[figure], low <= truth <= high))
    return outcomes


def print_reruns(outcomes: list[Outcome]) -> None:
    """A line for each rerun: the truth, then the error from the trace and from the log."""
    print(f"{'':42}" + "".join(f"{title:>11} trace    log " for title in
                               ("cycles", "peak MiB", "GC CPU ms")))
    for program, setting in dict.fromkeys((o.program, o.setting) for o in outcomes):
        line = f"{program:12}{setting:30}"
        for figure, unit in zip(TARGETS, (1, MIB, 1e6)):
            pair = [o for o in outcomes if (o.program, o.setting, o.figure) ==
                    (program, setting, figure)]
            line += f"{pair[0].truth / unit:10.0f}" if pair else f"{'-':>24}"
            line += "".join(f"{o.error:+6.0%}{' ' if o.within_range else '*'}" for o in pair)
        print(line)
    print("* the truth fell outside the stated range\n")


def print_errors(outcomes: list[Outcome]) -> bool:
    """The summary. True if every median meets its target."""
    met = True
    for source in INPUTS:
        for figure, target in TARGETS.items():
            chosen = [o for o in outcomes if (o.source, o.figure) == (source, figure)]
            errors = [abs(o.error) for o in chosen]
            median = statistics.median(errors)
            met &= median <= target
            print(f"from the {source:6}{figure:16} median {median:5.1%} (target {target:.0%})  "
                  f"worst {max(errors):4.0%}  in range {sum(o.within_range for o in chosen)} "
                  f"of {len(chosen)}")
    return met


def main() -> int:
    """Exits 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="weft's build folder")
    parser.add_argument("--work", type=Path, required=True, help="for binaries and recordings")
    parser.add_argument("--fitted", action="store_true", help="use the programs fitted on")
    parser.add_argument("--reuse", action="store_true", help="keep the recordings already made")
    parser.add_argument("names", nargs="*", help="only these programs")
    options = parser.parse_args()
    bench = Bench(options.build.resolve(), options.work.resolve())
    bench.work.mkdir(parents=True, exist_ok=True)

    names = options.names or list(FITTED if options.fitted else REPORTED)
    for name in names:
        if not (options.reuse and (bench.work / "runs" / name / "rerun4.log").exists()):
            print(f"recording {name}", file=sys.stderr)
            record_all(bench, name)
    outcomes = [outcome for name in names for outcome in compare(bench, name)]
    print_reruns(outcomes)
    return 0 if print_errors(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
