/* Working out a text table's dialect and columns from its first rows. */
#ifndef CLI_LAYOUT_H
#define CLI_LAYOUT_H

#include "input/table/table.h"
#include "input/text/dialect.h"
#include "input/text/lines.h"

typedef struct {
    char separator, decimal;
    size_t first_line;  /* of the data */
    size_t header_line; /* or 0 */
    size_t max_width;   /* of a row, with the empty cells of trailing separators */
} layout;

/* Also fills in the table's columns. */
bool find_layout(lines *text, const dialect *given, layout *found, table *source);

#endif
