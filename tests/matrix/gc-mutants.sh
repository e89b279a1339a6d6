#!/usr/bin/env bash
# Takes one safeguard at a time out of the collector, and requires the shadow test to notice.
# shellcheck source=tests/support/script.sh
. tests/support/script.sh

BUILD=${BUILD#"$PWD"/}
make -s BUILD="$BUILD" "$BUILD/tests/stress/gc/shadow_test" >/dev/null
symptoms='lost node|marking missed|SIGSEGV|Segmentation'
# shellcheck source=tests/support/static_libs.sh
. tests/support/static_libs.sh
read -ra check <<<"$(pkg-config --libs check)"

# The file's object takes the place of the archive's.
build_with() {
    "${CC:-cc}" -std=c11 -O2 -w -D_GNU_SOURCE -I. -Iruntime/include -pthread -o "$scratch/mutant" \
        "$1" "$BUILD"/obj/{tests/stress/gc/shadow_test.o,test-support.a} \
        "$BUILD"/obj/{runtime,formats}.a "${check[@]}" "${libraries[@]}"
}

# mutant WHAT FILE SED-SCRIPT
mutant() {
    sed -E "$3" "$2" >"$scratch/mutant.c"
    ! cmp -s "$2" "$scratch/mutant.c" || fail "the edit that removes $1 no longer fits $2"
    build_with "$scratch/mutant.c"
    for seed in {1..200}; do
        if ! GOMAXPROCS=$((seed % 2 + 1)) WEFT_TEST_SEED=$seed "$scratch/mutant" >"$scratch/log" 2>&1; then
            grep -Eq "$symptoms" "$scratch/log" ||
                fail "without $1 the test failed for another reason: $(cat "$scratch/log")"
            echo "without $1: caught with seed $seed: $(grep -Eo -m1 "$symptoms" "$scratch/log")"
            return
        fi
    done
    fail "the shadow test passes without $1"
}

gc=runtime/gc
build_with $gc/barrier.c
"$scratch/mutant" >/dev/null || fail "the shadow test fails with nothing taken out"

mutant "the barrier's deletion half" $gc/barrier.c '/mark_shade\(m, old\);/d'
mutant "the barrier's insertion half" $gc/barrier.c '/mark_shade\(m, value\);/d'
mutant "the barrier on what a copy overwrites" $gc/barrier.c 's/if \(to\)$/if (0)/'
mutant "the barrier on what a copy reads" $gc/barrier.c 's/mark_conservatively\(marker, from, .*/;/'
mutant "black allocation" $gc/alloc.c 's/gc_is_marking\(\) && word/0 \&\& word/'
mutant "the second scan of stacks" $gc/cycle.c 's/if \(cycle.stacks_are_settled\)/if (1)/'
mutant "stacks as roots" runtime/sched/roots.c '/visit\(v->state, context, g->stack_top\);/d'
mutant "arguments as roots" runtime/sched/roots.c '/visit\(v->state, &g->arg, /d'
mutant "local storage as a root" runtime/sched/roots.c '/locals_visit\(g, /d'
mutant "handles as roots" $gc/handles.c '/ranges_add\(m, &block->range\);/d'
empty='1i #include "runtime/gc/hooks.h"\n#define gc_add_root_range(r) ((r)->bytes = 0, gc_add_root_range(r))'
mutant "channel buffers as roots" runtime/chan/chan.c "$empty"
mutant "timers as roots" runtime/timer/public.c "$empty"
mutant "contexts as roots" runtime/context/context.c "$empty"
