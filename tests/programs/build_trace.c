/* build_trace <SCRIPT >TRACE. tests/support/trace_builder.h describes the script. */
#include <stdio.h>

#include "tests/support/trace_builder.h"

int main(void)
{
    g_autoptr(GString) script = g_string_new("");
    for (int c; (c = getchar()) != EOF;)
        g_string_append_c(script, c);
    g_autoptr(GBytes) trace = trace_build(script->str);
    return fwrite(g_bytes_get_data(trace, NULL), g_bytes_get_size(trace), 1, stdout) != 1;
}
