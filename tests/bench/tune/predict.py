#!/usr/bin/env python3
"""Measures how well `weft tune` predicts.

Each program is recorded once at GOGC=100, as a trace and a gctrace log of the same run. It is also
rerun, traced in the same way, three times under each of five other settings. The truth is the
median of what those reruns' own gctrace lines say, read here and not by weft.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from programs import FITTED, REPORTED
from recorders import Bench, Recorder

# The highest median error that passes, for each figure.
TARGETS = {"cycles": 0.10, "peak_heap_bytes": 0.10, "gc_cpu_ns": 0.25}
INPUTS = ("trace", "log")
ROUNDS = 3
MIB = 1 << 20
CYCLE = re.compile(r"([\d.]+)\+([\d.]+)/([\d.]+)/[\d.]+\+([\d.]+) ms cpu, \d+->(\d+)->\d+ MB")


def error_of(guess: float, truth: float) -> float:
    """Signed, as a share of the truth. Expecting cycles where none came counts as 100%."""
    return guess / truth - 1 if truth else float(guess > 0)


@dataclass
class Outcome:
    """One figure of the reruns under one setting, beside its prediction."""

    program: str
    setting: str
    source: str
    figure: str
    reruns: list[float]
    predicted: float
    low: float
    high: float

    @property
    def truth(self) -> float:
        """The middle rerun."""
        return statistics.median(self.reruns)

    @property
    def error(self) -> float:
        """Of the prediction."""
        return error_of(self.predicted, self.truth)

    def holds(self, value: float) -> bool:
        """True if the stated range does."""
        return self.low <= value <= self.high


def measure(log: Path) -> dict[str, float]:
    """The figures that a log holds. A run that never collected has no peak."""
    cycles = [[float(figure) for figure in line] for line in CYCLE.findall(log.read_text())]
    figures = {"cycles": len(cycles), "gc_cpu_ns": sum(sum(cycle[:4]) for cycle in cycles) * 1e6}
    if cycles:
        figures["peak_heap_bytes"] = (max(cycle[4] for cycle in cycles) + 0.5) * MIB
    return figures


def run(record: Recorder, setting: str, log: Path, trace: Path) -> None:
    """Runs a program once."""
    env = {name: value for name, value in os.environ.items() if name != "GOMEMLIMIT"}
    env |= dict(part.split("=") for part in setting.split(",")) | {"GODEBUG": "gctrace=1"}
    log.write_text(record(env, trace))


def settings_for(folder: Path) -> list[str]:
    """Three values of GOGC, a roomy limit, and one that leaves less heap than GOGC=100 takes."""
    peak = round(measure(folder / "warm-up.log")["peak_heap_bytes"] / MIB)
    runtime_needs = 8
    return ["GOGC=50", "GOGC=200", "GOGC=400",
            f"GOGC=off,GOMEMLIMIT={2 * peak + runtime_needs}MiB",
            f"GOGC=400,GOMEMLIMIT={peak * 9 // 10 + runtime_needs}MiB"]


def record_all(record: Recorder, folder: Path) -> None:
    """The recording falls among the rounds of reruns, because a host's speed drifts."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "done").unlink(missing_ok=True)
    unread = folder / "rerun.trace"
    run(record, "GOGC=100", folder / "warm-up.log", unread)
    for turn in range(ROUNDS):
        if turn == ROUNDS // 2:
            run(record, "GOGC=100", folder / "recording.log", folder / "recording.trace")
        for index, setting in enumerate(settings_for(folder)):
            run(record, setting, folder / f"rerun{index}-{turn}.log", unread)
    (folder / "done").touch()


def compare(weft: Path, folder: Path) -> list[Outcome]:
    """Asks weft about each setting."""
    settings = settings_for(folder)
    outcomes = []
    for source in INPUTS:
        report = subprocess.run([str(weft), "tune", "--json", str(folder / f"recording.{source}"),
                                 *(f"--what-if={setting}" for setting in settings)],
                                check=True, stdout=subprocess.PIPE).stdout
        for index, entry in enumerate(json.loads(report)["what_if"]):
            reruns = [measure(folder / f"rerun{index}-{turn}.log") for turn in range(ROUNDS)]
            for figure in TARGETS:
                if values := [rerun[figure] for rerun in reruns if figure in rerun]:
                    outcomes.append(Outcome(folder.name, settings[index], source, figure, values,
                                            entry[figure], *entry["range"][figure]))
    return outcomes


def print_settings(outcomes: list[Outcome]) -> None:
    """A line for each setting: the truth, then the error from the trace and from the log."""
    print(f"{'':42}" + "".join(f"{title:>10} trace    log " for title in
                               ("cycles", "peak MiB", "GC CPU ms")))
    for program, setting in dict.fromkeys((o.program, o.setting) for o in outcomes):
        line = f"{program:12}{setting:30}"
        for figure, unit in zip(TARGETS, (1, MIB, 1e6)):
            pair = [o for o in outcomes if (o.program, o.setting, o.figure) ==
                    (program, setting, figure)]
            line += f"{pair[0].truth / unit:10.0f}" if pair else f"{'-':>10}{'':14}"
            line += "".join(f"{o.error:+6.0%}{' ' if o.holds(o.truth) else '*'}" for o in pair)
        print(line)
    print("* the truth fell outside the stated range\n")


def print_errors(outcomes: list[Outcome]) -> bool:
    """The summary. True if every median meets its target."""
    print(f"{'':24}{'against the truth':-^36}  {'against single reruns':-^22}\n"
          f"{'':24}  median  target   worst    in range    median      in range   noise")
    met = True
    for (figure, target), source in itertools.product(TARGETS.items(), INPUTS):
        chosen = [o for o in outcomes if (o.source, o.figure) == (source, figure)]
        errors = [abs(o.error) for o in chosen]
        singles = [(o, rerun) for o in chosen for rerun in o.reruns]
        single_errors = [abs(error_of(o.predicted, rerun)) for o, rerun in singles]
        noise = [abs(error_of(*pair)) for o in chosen
                 for pair in itertools.permutations(o.reruns, 2)]
        met &= statistics.median(errors) <= target
        print(f"{figure:17}{source:7}{statistics.median(errors):8.1%}{target:8.0%}"
              f"{max(errors):8.0%}{sum(o.holds(o.truth) for o in chosen):6} of {len(chosen):2}"
              f"{statistics.median(single_errors):10.1%}"
              f"{statistics.mean(o.holds(rerun) for o, rerun in singles):14.0%}"
              f"{statistics.median(noise):8.1%}")
    print("noise: the median error of one rerun, taken as a prediction of another")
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

    outcomes = []
    for name in options.names or (FITTED if options.fitted else REPORTED):
        folder = bench.work / "runs" / name
        if not (options.reuse and (folder / "done").exists()):
            print(f"recording {name}", file=sys.stderr)
            record_all((FITTED | REPORTED)[name](bench), folder)
        outcomes += compare(bench.build / "bin/weft", folder)
    print_settings(outcomes)
    return 0 if print_errors(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
