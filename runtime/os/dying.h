/* Signals for a process that is about to end, and so may take over what was the program's. */
#pragma once

/* Has `handler` called on this thread every second. It may jump out. */
void dying_start_watchdog(void (*handler)(int signal));

/* Ends the process as the signal does by default. */
void dying_of(int signal);
