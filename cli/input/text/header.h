/* Telling titles, the header and a row of units from the data. */
#ifndef CLI_HEADER_H
#define CLI_HEADER_H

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

#endif
