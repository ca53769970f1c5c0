/* What a preview shows: the separator, and which lines are titles, the header and units. */
#ifndef CLI_TOP_H
#define CLI_TOP_H

#include "input/text/preview.h"

typedef enum {
    HEADER_ABSENT,
    HEADER_MISFIT, /* the line above the data looks like a header, but has another width */
    HEADER_SHORT,  /* as R writes it: with no name for the first column, the row names */
    HEADER_FITS
} header_fit;

/* The numbers are of preview rows. */
typedef struct {
    header_fit fit;
    size_t header;
    bool has_units; /* in the row after the header */
    size_t body;    /* where the data start */
} table_top;

/* `header_line` is a dialect's. If it names a line, the preview starts there. */
table_top find_top(const preview *view, size_t header_line);

/* Whether a row's numbers go 0, 1, 2, ... or are successive years, as column names might. */
bool could_be_names(const preview_row *row);

/* Previews the text under the dialect's separator, or else the one that makes the best table of
 * it. Free the preview whether or not this succeeds. */
bool preview_best(preview *best, lines *text, const dialect *given);

/* For a table with no header: refuses rows from `body` on whose commas are likely to be decimal
 * marks, and notes those whose commas could be. */
bool check_commas(const char *name, const preview *view, size_t body);

#endif
