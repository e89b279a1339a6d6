#!/usr/bin/env bash
# The planted causes, on Go's runtime and on weft's. The healthy twins are healthy only on a host
# that is, so `make bench-answers` runs those.
source tests/support/script.sh

go build -o "$scratch/planted" tests/interop/planted/main.go
make -s "${BUILD#"$PWD"/}/tests/programs/planted"
tests/interop/planted/check "$scratch/planted" "${@:-sick}"
tests/interop/planted/check "$BUILD/tests/programs/planted" "${@:-sick}"
