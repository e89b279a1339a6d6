/* Headings, paragraphs and tables, for a terminal or as Markdown. Whatever text they are given
 * stays text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum { PAGE_MOST_COLUMNS = 12 };

struct page {
    FILE *out;
    bool markdown;
    GPtrArray *rows; /* of the table under way */
};

void page_headline(struct page *page, const char *text);
void page_heading(struct page *page, const char *text);
void page_paragraph(struct page *page, const char *text);
void page_code(struct page *page, const char *line);

/* An item of a list. `lead` is stressed, and may be null. */
void page_item(struct page *page, const char *lead, const char *text);

/* Adds a row of cells parted by tabs. A cell from an input must have been through text_safe. */
void page_row(struct page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints the rows, the first as the header; one of two empty cells is none. `aligns` has
 * an 'l' or an 'r' for each column. */
void page_table(struct page *page, const char *aligns);
