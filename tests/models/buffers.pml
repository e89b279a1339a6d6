/* The hand-off of event buffers from writers to the store, and from there to the ring:
 * buffer_take and buffer_release in tracer/recording.c, and collect and store_frame in store.c.
 *
 * Claim: no buffer has two owners; and though the program be killed at any step, once store_recover
 * has run the ring holds each committed buffer exactly once, in its writer's order.
 *
 * check: -DWRITERS=1 -DFILLS=4 -DBUFFERS=3
 * check: -DWRITERS=2 -DFILLS=1 -DBUFFERS=2 -DLISTED_AT_FIRST
 * deep: -DWRITERS=2 -DFILLS=2 -DBUFFERS=2
 * deep: -DWRITERS=2 -DFILLS=2 -DBUFFERS=2 -DLISTED_AT_FIRST
 * reject: -DWRITERS=1 -DFILLS=4 -DBUFFERS=3 -DBUG_NO_SERIAL_CHECK
 * reject: -DWRITERS=1 -DFILLS=2 -DBUFFERS=2 -DBUG_NO_STORED_AT
 * reject: -DWRITERS=2 -DFILLS=2 -DBUFFERS=2 -DLISTED_AT_FIRST -DBUG_NO_CHANGE_COUNT
 */
#define NONE 255

typedef buffer {
    bool in_use, sealed, owned;
    byte serial, filler, stored_at;
    byte committed; /* which of its writer's buffers this is, from 1; 0 while empty */
    byte next_free = NONE
};

buffer buffers[BUFFERS];
byte free_first = NONE, free_changes, used, serial, head;
byte committed[WRITERS], stored[WRITERS];
bool killed;

#define B buffers[b]

#ifdef BUG_NO_CHANGE_COUNT
#define UNCHANGED (free_first == b)
#else
#define UNCHANGED (free_first == b && free_changes == changes)
#endif

inline pop_free()
{
    do
    :: atomic { b = free_first; changes = free_changes };
       if
       :: b == NONE -> atomic { used < BUFFERS -> b = used; used++; break }
       :: b == NONE && used == BUFFERS
       :: else ->
          rest = B.next_free;
          atomic { if :: UNCHANGED -> free_first = rest; free_changes++; break :: else fi }
       fi
    od;
    atomic { assert(!B.owned); B.owned = true; changes = 0; rest = 0 }
}

active [WRITERS] proctype writer() provided (!killed)
{
    byte b, changes, rest;
    do
    :: committed[_pid] < FILLS ->
       pop_free();
       atomic { B.serial = serial; serial++; B.filler = _pid; B.stored_at = 0; B.committed = 0 };
       B.sealed = false;
       B.in_use = true;
       atomic { committed[_pid]++; B.committed = committed[_pid] };
       atomic { B.sealed = true; b = 0 }
    od
}

inline pick_oldest()
{
    b = NONE;
    for (i : 0 .. BUFFERS - 1) {
        if :: listed & 1 << i && (b == NONE || buffers[i].serial < B.serial) -> b = i :: else fi
    };
    listed = listed & ~(1 << b);
    i = 0
}

inline ring_append()
{
    head++;
    if :: B.committed -> stored[B.filler]++; assert(B.committed == stored[B.filler]) :: else fi
}

active proctype store() provided (!killed)
{
    byte taken, listed, i, b;
#ifdef LISTED_AT_FIRST
    atomic { !used -> used = 2; free_first = 0; buffers[0].next_free = 1 };
#endif
    do
    :: taken = serial;
       for (i : 0 .. BUFFERS - 1) {
           if
           :: buffers[i].in_use ->
#ifdef BUG_NO_SERIAL_CHECK
              listed = listed | buffers[i].sealed << i
#else
              listed = listed | (buffers[i].sealed && buffers[i].serial < taken) << i
#endif
           :: else
           fi
       };
       do
       :: atomic { listed -> taken = 0; pick_oldest() };
#ifndef BUG_NO_STORED_AT
          B.stored_at = head + 1;
#endif
          atomic { ring_append() };
          atomic { B.in_use = false; B.owned = false };
          atomic { B.next_free = free_first; free_first = b; free_changes++; b = 0 }
       :: else -> break
       od
    od
}

active proctype store_recover()
{
    byte listed, i, b;
    d_step {
        killed = true;
        for (i : 0 .. BUFFERS - 1) {
            b = i;
            listed = listed | (B.in_use && !(B.stored_at && B.stored_at <= head)) << i
        };
        do
        :: listed -> pick_oldest(); ring_append()
        :: else -> break
        od;
        for (i : 0 .. WRITERS - 1) { assert(stored[i] == committed[i]) };
        skip
    }
}
