#!/usr/bin/env bash
# The default build of the programs that tests/matrix/ordinary.sh builds in every other way.
. tests/support/script.sh

expect_exit 0 '' "$BUILD/tests/programs/ordinary_state"
expect_exit 0 '' "$BUILD/tests/programs/ordinary_calls"
