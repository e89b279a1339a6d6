#!/usr/bin/env bash
# Searches every state of the models in tests/models with spin. Each model's head lists its runs:
# "check" must hold; "reject" has a seeded bug and must not; "deep" must hold too, but takes
# minutes, and runs only with DEEP=1.
. tests/support/script.sh

# verify MODEL KIND DEFINITIONS...
verify() {
    local model=$PWD/$1 kind=$2 folder level=-O0
    shift 2
    folder=$(mktemp -d -p "$scratch")
    cd "$folder"
    [ "$kind" != deep ] || level=-O2
    spin "$@" -a "$model"
    cc "$level" -w -DSAFETY -DNOFAIR -DMEMLIM=8000 -o pan pan.c
    ./pan -E -m100000 -w22 >result || true
    if [ "$kind" = reject ]; then
        grep -q 'assertion violated' result || fail "spin missed $model $*: $(cat result)"
    elif ! grep -q 'errors: 0' result || grep -Eq 'not completed|too small' result; then
        fail "$model $*: $(cat result)"
    fi
    echo "$kind ${model##*/} $*: $(grep -Eo '[0-9.e+]+ states, stored' result)"
}
export -f verify fail
export scratch

grep -E "^ \* (check|reject${DEEP:+|deep}):" "${@:-tests/models}" -rH | sed 's/: \* / /; s/://' |
    xargs -L 1 -P "$(nproc)" bash -euc 'verify "$@"' -
