/* The tracer's part of each G, M and P. It starts as zeros, and the scheduler never touches it. */
#pragma once

#include <stdint.h>

struct g_trace {
    _Atomic uint32_t generation;
    uint32_t sequence;
};

struct p_trace {
    _Atomic uint32_t generation;
    uint32_t sequence;
};

struct m_trace {
    _Atomic uint32_t generation;
};
