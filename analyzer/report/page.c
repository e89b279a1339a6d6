#include "analyzer/report/page.h"

#include <string.h>

#include "analyzer/base/text.h"

enum { WIDTH = 100 };

static char *escaped(const struct page *page, const char *text)
{
    g_autofree char *safe = text_safe(text);
    GString *out = g_string_new(NULL);
    for (const char *at = safe; *at; at++) {
        if (page->markdown && strchr("\\`*_[]<>|&~$", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    return g_string_free(out, false);
}

/* `column` is where the line stands, and `indent` where each further line begins. */
static void print_wrapped(const struct page *page, const char *text, long column, int indent)
{
    g_autofree char *safe = escaped(page, text);
    g_auto(GStrv) words = g_strsplit(safe, " ", 0);
    for (char **word = words; *word; word++) {
        long length = g_utf8_strlen(*word, -1);
        if (word > words && column + 1 + length > WIDTH && !page->markdown)
            column = fprintf(page->out, "\n%*s", indent, "") - 1;
        else if (word > words)
            column += fprintf(page->out, " ");
        fputs(*word, page->out);
        column += length;
    }
    fputc('\n', page->out);
}

static void print_bold(const struct page *page, const char *before, const char *text,
                       const char *after)
{
    g_autofree char *safe = escaped(page, text);
    fprintf(page->out, "%s%s%s", page->markdown ? before : text_style(page->out, STYLE_BOLD), safe,
            page->markdown ? after : text_style(page->out, STYLE_PLAIN));
}

void page_headline(struct page *page, const char *text)
{
    print_bold(page, "# ", text, "");
    fputc('\n', page->out);
}

void page_heading(struct page *page, const char *text)
{
    fputc('\n', page->out);
    print_bold(page, "## ", text, "\n");
    fputc('\n', page->out);
}

void page_paragraph(struct page *page, const char *text)
{
    fputc('\n', page->out);
    print_wrapped(page, text, 0, 0);
}

void page_code(struct page *page, const char *line)
{
    g_autofree char *safe = text_safe(line);
    fprintf(page->out, "\n    %s\n", safe);
}

void page_item(struct page *page, const char *lead, const char *text)
{
    long column = fprintf(page->out, page->markdown ? "- " : "  - ");
    if (lead) {
        print_bold(page, "**", lead, "**");
        column += g_utf8_strlen(lead, -1) + fprintf(page->out, ". ");
    }
    print_wrapped(page, text, column, 4);
}

void page_row(struct page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *row = g_strdup_vprintf(format, args);
    va_end(args);
    if (!page->rows)
        page->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_ptr_array_add(page->rows, g_strsplit(row, "\t", 0));
}

static void print_markdown_row(const struct page *page, char **cells)
{
    for (; *cells; cells++) {
        g_autofree char *safe = escaped(page, *cells);
        fprintf(page->out, "| %s ", safe);
    }
    fputs("|\n", page->out);
}

static void print_text_row(const struct page *page, char **cells, const char *aligns,
                           const long *widths)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; aligns[i] && cells[i]; i++) {
        int pad = (int)(widths[i] - g_utf8_strlen(cells[i], -1));
        g_string_append_printf(line, "  %*s%s%*s", aligns[i] == 'r' ? pad : 0, "", cells[i],
                               aligns[i] == 'r' ? 0 : pad, "");
    }
    fprintf(page->out, "%s\n", g_strchomp(line->str));
}

void page_table(struct page *page, const char *aligns)
{
    g_autoptr(GPtrArray) rows = g_steal_pointer(&page->rows);
    long widths[PAGE_MOST_COLUMNS] = {0};
    g_assert(strlen(aligns) <= PAGE_MOST_COLUMNS);
    for (unsigned r = 0; r < rows->len; r++) {
        char **cells = rows->pdata[r];
        for (size_t i = 0; aligns[i] && cells[i]; i++)
            widths[i] = MAX(widths[i], g_utf8_strlen(cells[i], -1));
    }
    for (unsigned r = 0; r < rows->len; r++) {
        char **cells = rows->pdata[r];
        bool blank = !r && g_strv_equal((const char *const *)cells, (const char *[]){"", "", NULL});
        if (page->markdown)
            print_markdown_row(page, cells);
        else if (!blank)
            print_text_row(page, cells, aligns, widths);
        for (size_t i = 0; page->markdown && !r && aligns[i]; i++)
            fprintf(page->out, "|--%c%s", aligns[i] == 'r' ? ':' : '-', aligns[i + 1] ? "" : "|\n");
    }
}
