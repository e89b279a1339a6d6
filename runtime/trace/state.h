/* The tracer's part of each G, M and P: what the trace has said of it so far. It starts as zeros,
 * and the scheduler never touches it. claim.h explains `claim`. */
#pragma once

#include "tracer/writer.h"

struct g_trace {
    _Atomic uint32_t claim;
    uint32_t sequence;
    uint32_t ready_at;      /* the low bits of the time at which it became runnable */
    _Atomic uint8_t status; /* enum wire_g_status; 0 while it is dead */
    _Atomic bool assisting;
    uint16_t regions; /* open ones */
};

struct p_trace {
    _Atomic uint32_t claim;
    uint32_t sequence;
    _Atomic bool held;
};

struct m_trace {
    _Atomic bool busy;           /* between events_begin and events_end */
    _Atomic uint64_t generation; /* the last that it joined */
    _Atomic uint32_t claim;
    struct p *_Atomic p;
    struct g *_Atomic g;
    _Atomic uint8_t p_status; /* enum wire_p_status */
    _Atomic bool sweeping;
    uint64_t pause_began; /* 0 unless the trace shows it stopping the world */
    struct writer writer;
};
