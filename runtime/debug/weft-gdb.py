"""gdb commands for programs on the weft runtime, live or from a core file.

    (gdb) source weft-gdb.py
    (gdb) info goroutines
    (gdb) goroutine 18 bt
"""

import struct
from collections.abc import Iterator
from typing import Any

import gdb
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore[attr-defined]

PAGE = 4096
SAVED_REGISTERS = {"r15": "r15", "r14": "r14", "r13": "r13", "r12": "r12", "rbx": "rbx",
                   "rbp": "fp", "rip": "pc"}


def runtime(name: str) -> Any:
    """One of the runtime's variables, whatever the program has called its own."""
    for symbol in gdb.lookup_static_symbols(name) + [gdb.lookup_global_symbol(name)]:
        if symbol and "runtime/" in symbol.symtab.filename:
            return symbol.value()
    raise gdb.GdbError("this program has no weft runtime, or its debug information was stripped")


def enumerator(enum: str, value: Any) -> str:
    name = str(value.cast(gdb.lookup_type("enum " + enum)))
    return name.split("_", 1)[1].lower()


def goroutines() -> Iterator[Any]:
    chunks, slots = runtime("g_chunks"), int(runtime("CHUNK_SLOTS"))
    for chunk in range(int(runtime("g_chunk_count"))):
        for slot in range(slots):
            g = chunks[chunk][slot]
            if int(g["status"]) != 0:
                yield g


def thread_of(g: Any) -> Any:
    """The thread that is on the goroutine's stack, or None if it is parked."""
    m = runtime("sched")["all_ms"]
    while m:
        if m["alive"] and (g.address in (m["g"], m["paused"]) or g["pinned"] == m):
            threads = gdb.selected_inferior().threads()
            return next((t for t in threads if t.ptid[1] == int(m["id"])), None)
        m = m["all_link"]
    return None


def describe(g: Any) -> str:
    state = enumerator("g_status", g["status"])
    if state == "waiting":
        state = runtime("wait_texts")[int(g["wait_reason"])].string()
    function = runtime("sched")["main_fn"] if int(g["id"]) == int(runtime("sched")["main_id"]) \
        else g["fn"]
    name = str(function).rpartition("<")[2].rstrip(">") if function else "(a plain thread)"
    return f"{int(g['id']):8} {state:26} {name}"


class FrameId:
    def __init__(self, frame: Any) -> None:
        self.sp, self.pc = frame.read_register("rsp"), frame.read_register("rip")


class ParkedUnwinder(Unwinder):
    """Shows a parked goroutine as the caller of the current frame.

    Unlike setting the registers, this works on a core file and cannot harm a live process.
    """

    def __init__(self) -> None:
        super().__init__("weft parked goroutine")
        self.context: Any = None

    def __call__(self, frame: Any) -> Any:
        if self.context is None or frame.level() != 0:
            return None
        # An id below every stack, or gdb would take the goroutine's frames for a corrupt chain.
        identity = FrameId(frame)
        identity.sp = gdb.Value(0).cast(identity.sp.type)
        caller = frame.create_unwind_info(identity)
        values = {name: self.context[field] for name, field in SAVED_REGISTERS.items()}
        for name, value in {**values, "rsp": self.context + 1}.items():
            caller.add_saved_register(name, value.cast(frame.read_register(name).type))
        return caller


def run_on_parked(g: Any, command: str) -> None:
    unwinder.context = g["context"]
    try:
        gdb.invalidate_cached_frames()
        print("(frame 0 is the current thread's; the goroutine's begin at 1)")
        gdb.execute(command)
    finally:
        unwinder.context = None
        gdb.invalidate_cached_frames()


class InfoGoroutines(gdb.Command):
    """List the goroutines: number, state or wait reason, and start function."""

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        for g in goroutines():
            print(describe(g))


class Goroutine(gdb.Command):
    """Run a command on a goroutine's stack: goroutine NUMBER|all [COMMAND], by default bt."""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        which, _, command = argument.partition(" ")
        chosen = [g for g in goroutines() if which in ("all", str(int(g["id"])))]
        if not chosen:
            raise gdb.GdbError("no such goroutine; `info goroutines` lists them")
        for g in chosen:
            print(describe(g))
            self.run(g, command or "bt")

    @staticmethod
    def run(g: Any, command: str) -> None:
        thread = thread_of(g)
        if thread:
            gdb.execute(f"thread apply {thread.num} -q {command}")
        elif g["context"]:
            run_on_parked(g, command)
        else:
            print("It has not run yet.")


class WriteCore(gdb.Command):
    """Write a core file that holds the goroutines' stacks: goroutine-core FILE.

    gdb's own gcore gives up on a mapping at its first guard, and leaves the stacks in it empty.
    """

    def invoke(self, path: str, _from_tty: bool) -> None:
        gdb.execute(f"generate-core-file {path}")
        with open(path, "r+b") as core:
            table, entry_size, count = struct.unpack("<32xQ14xHH", core.read(58))
            core.seek(table)
            segments = [struct.unpack("<8xQQ8xQ", core.read(entry_size)[:40]) for _ in range(count)]
            for g in goroutines():
                top = int(g["stack_top"])
                if not top:
                    continue
                low = int(g["context"]) if not thread_of(g) and g["context"] else \
                    top - (1 << int(g["stack_order"])) + PAGE
                for offset, start, size in segments:
                    if start <= low < start + size:
                        core.seek(offset + low - start)
                        core.write(gdb.selected_inferior().read_memory(low, top - low))


unwinder = ParkedUnwinder()
register_unwinder(None, unwinder, replace=True)
InfoGoroutines("info goroutines", gdb.COMMAND_STATUS)
Goroutine("goroutine", gdb.COMMAND_STACK)
WriteCore("goroutine-core", gdb.COMMAND_FILES)
