/* An assertion that a goroutine, or a program without Check, may make. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : expectation_failed(__FILE__, __LINE__, #condition))

static inline _Noreturn void expectation_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not so: %s\n", file, line, condition);
    _Exit(EXIT_FAILURE);
}
