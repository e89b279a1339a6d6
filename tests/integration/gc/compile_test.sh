#!/usr/bin/env bash
# A store that would skip the barrier, or a description that does not fit, does not compile.
# shellcheck source=tests/support/script.sh
. tests/support/script.sh

# compiles FILE-SCOPE-TEXT STATEMENTS
compiles() {
    "${CC:-cc}" -std=c11 -Werror -fsyntax-only -Iruntime/include -x c - 2>"$scratch/err" <<END
#include <weft.h>
struct node { WEFT_REF(struct node) next; struct node *plain; weft_eface any; weft_eface_ref kept; };
static WEFT_ROOT(struct node) root;
WEFT_METHOD(area, int (*)(void *self));
int good_area(void *self);
double bad_area(void *self);
$1
void f(struct node *a, struct node *b, int *number) { $2 }
END
}

refused() {
    ! compiles "$@" || fail "this compiled: $*"
}

compiles 'WEFT_TYPE(t, struct node, next, kept); WEFT_IMPLEMENT(t, good_, area);' \
    'WEFT_STORE(a->next, b); WEFT_SET_ROOT(root, b); WEFT_STORE_IFACE(a->kept, b->any);' ||
    fail "$(cat "$scratch/err")"
refused '' 'a->next = b;'
refused '' 'a->next = b->next;'
refused '' 'a->next.ptr = b;'
refused '' '*a = *b;'
refused '' 'root.ptr = b;'
refused '' 'a->kept.value = b->any;'
refused '' 'a->kept.value.data = b;'
refused '' 'WEFT_STORE(a->next, number);'
refused '' 'WEFT_STORE(a->plain, b);'
refused '' 'WEFT_STORE(root, b);'
refused 'WEFT_TYPE(t, struct node, plain);' ''
refused 'WEFT_TYPE(t, struct node, any);' ''
refused 'WEFT_TYPE(t, struct node); WEFT_IMPLEMENT(t, bad_, area);' ''
