#!/usr/bin/env bash
# A seeded sample of what `make faults` tries in full.
. tests/support/script.sh

make BUILD="${BUILD#"$PWD"/}" faults FAULT_ARGS='--most 3'
