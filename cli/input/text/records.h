/* Lines as records of cells. Records with nothing in them, and ruled lines, are passed over. */
#ifndef CLI_RECORDS_H
#define CLI_RECORDS_H

#include <csv.h>

#include "input/text/lines.h"

typedef struct {
    size_t line; /* where it starts; 0 after the last record */
    text_span *cells;
    size_t width;
    size_t filled;     /* the width without the empty cells at the end */
    const char *fault; /* why it could not be split, or null */
    bool comment;      /* it starts with "# " or "// ", which is not in its cells */
    size_t n_above;    /* the empty lines and rows directly above it */
    size_t empty_from; /* the first line of the rows of bare separators just above, or 0 */
} record;

/* Starts as all zero but for the first two members. */
typedef struct {
    lines *text;
    char separator;
    size_t n_empty_rows; /* how many rows of bare separators have been passed over */

    record current;
    size_t cells_capacity;

    struct csv_parser parser; /* for the hard records, which it copies to `unquoted` */
    bool has_parser, record_ended;
    char *unquoted;
    size_t n_unquoted, unquoted_capacity;
} records;

/* Moves `current` on. Its cells last until the next call. */
bool records_next(records *reader);

void records_close(records *reader);

#endif
