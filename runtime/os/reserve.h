/* Address space for the collected heap. Like os.h, these take no lock and keep errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that it is worth reserving for a heap, given the machine and the process's limits. */
size_t os_reservable_bytes(void);

/* Address space that cannot be touched until it is committed, or null. */
void *os_reserve(size_t bytes, size_t alignment);
bool os_commit(void *memory, size_t bytes);

void os_refuse_huge_pages(void *memory, size_t bytes);

/* Nanoseconds since 1970. */
int64_t os_wall_time(void);
