/* The ring (tracer/ring.c): one appender that never waits, and a reader that it may overtake.
 *
 * Claim: what ring_read_generation returns is one whole generation, with no cell overwritten, and
 * generations come in order. A record is a head cell and perhaps one more; every cell holds its own
 * position, so a stale or torn copy shows. Each step copies one cell.
 *
 * check: -DLAST_POSITION=6
 * deep: -DLAST_POSITION=9
 * reject: -DLAST_POSITION=6 -DBUG_TAIL_AFTER_WRITE
 * reject: -DLAST_POSITION=6 -DBUG_NO_CHECK_AFTER_COPY
 * reject: -DLAST_POSITION=6 -DBUG_HEAD_BEFORE_WRITE
 */
#define CELLS 4

typedef cell {
    byte position = 255, span;
    bool is_first, is_end
};

cell ring[CELLS];
byte head, tail;

#define AT(position) ring[(position) % CELLS]

active proctype appender()
{
    byte span, new_tail, i, at;
    bool first = true, last;
    do
    :: head < LAST_POSITION ->
       atomic {
           select (span : 1 .. 2);
           if :: last = true :: first -> last = false fi;
           at = head;
           new_tail = tail;
           do /* ring_newest */
           :: head - new_tail > CELLS - span -> new_tail = new_tail + AT(new_tail).span
           :: else -> break
           od
       };
#ifndef BUG_TAIL_AFTER_WRITE
       tail = new_tail;
#endif
#ifdef BUG_HEAD_BEFORE_WRITE
       head = at + span;
#endif
       for (i : 0 .. span - 1) {
           atomic {
               AT(at + i).position = at + i;
               AT(at + i).span = (i -> 0 : span);
               AT(at + i).is_first = !i && first;
               AT(at + i).is_end = !i && last
           }
       };
       tail = new_tail;
       atomic { head = at + span; first = last; span = 0; i = 0; at = 0; new_tail = 0 }
    od
}

inline find_generation()
{
    atomic { seen_head = head; position = cursor; whole = false };
    do
    :: atomic {
           span = AT(position).span; first = AT(position).is_first; last = AT(position).is_end
       };
       if
       :: position < seen_head && seen_head - position <= CELLS && tail <= position &&
              span <= seen_head - position ->
          atomic {
              if :: first -> whole = true; cursor = position :: else fi;
              position = position + span;
              if :: whole && last -> end = position; break :: else fi
          }
       :: else ->
          if
          :: atomic { tail > position -> position = tail; cursor = tail; whole = false };
             seen_head = head
          :: else -> break
          fi
       fi
    od;
    atomic { span = 0; first = false; last = false; seen_head = 0; whole = false }
}

active proctype reader()
{
    byte cursor, read_to, end, position, seen_head, span, firsts, ends;
    bool whole, first, last, torn;
    do
    :: find_generation();
       for (position : cursor .. end - 1) {
           atomic {
               torn = torn || AT(position).position != position;
               firsts = firsts + AT(position).is_first;
               ends = ends + AT(position).is_end
           }
       };
       atomic {
           if
#ifdef BUG_NO_CHECK_AFTER_COPY
           :: end ->
#else
           :: end && tail <= cursor ->
#endif
              assert(!torn && firsts == 1 && ends == 1 && cursor >= read_to);
              cursor = end;
              read_to = end
           :: else
           fi;
           end = 0; torn = false; firsts = 0; ends = 0; position = 0
       }
    od
}
