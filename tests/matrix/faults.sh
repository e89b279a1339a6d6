#!/usr/bin/env bash
# A seeded sample of what `make faults` tries in full.
. tests/support/script.sh

make BUILD="${BUILD#"$PWD"/}" faults FAULT_ARGS='--most 1'

# These have each crashed a program: inside libdw, and in making a page of text.
tests/faults/run --build "$BUILD" --kind alloc profile serve-index

# A page that lacked a plot for want of a process once replaced a whole one.
tests/faults/run --build "$BUILD" --kind thread report
