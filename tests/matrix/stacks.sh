#!/usr/bin/env bash
# How many goroutines can park, each above a guard, on new and old kernels and in little memory.
. tests/support/script.sh
crowd=$BUILD/tests/programs/crowd

# expect_crowd PATTERN COMMAND...: it prints a line that matches, and then its guard works.
expect_crowd() {
    local pattern=$1
    shift
    expect_exit 2 'fatal error: stack overflow' "$@"
    grep -Eq "$pattern" "$scratch/out" || fail "'$*' printed: $(cat "$scratch/out")"
}

if printf '6.13\n%s\n' "$(uname -r)" | sort -CV; then
    expect_crowd '^1000000 success' "$crowd" 1000000
    expect_crowd '^40000 success' "$crowd" 40000 single
fi

beyond_mappings=$(($(cat /proc/sys/vm/max_map_count) / 2))
if [ "$beyond_mappings" -le 100000 ]; then
    expect_crowd '^1[56][0-9]{3} .*vm.max_map_count' "$crowd" "$beyond_mappings" bare
    expect_crowd "^$beyond_mappings success" "$crowd" "$beyond_mappings" old
    expect_equal "$beyond_mappings success" "$(GODEBUG=unguardedstacks=1 "$crowd" "$beyond_mappings" bare)"
fi

expect_crowd '^[0-9]{3,4} out of memory' prlimit --as=$((2 << 30)) "$crowd" 1000000
