/* Working out a text table's dialect and columns from its first rows. */
#ifndef CLI_LAYOUT_H
#define CLI_LAYOUT_H

#include "input/text/preview.h"

typedef struct {
    dialect form;     /* with its separator and decimal mark; header_line is 0 if there is none */
    size_t max_width; /* of a row, with the empty cells of trailing separators */
    bool declared;    /* the columns are, as in ARFF */
    bool unsettled;   /* no number has yet shown whether 1.234 has thousands */
} layout;

/* Adds to found->form, which holds what the user said, fills in the table's columns, and leaves the
 * text where the rows start. */
bool find_layout(lines *text, layout *found, table *source);

/* Its first step, which leaves the text at the header, or wherever that is to be sought. */
bool read_preamble(lines *text, dialect *form, table *source);

/* Reports a number such as 1.234, whose mark is not known. */
bool refuse_unsure(const char *name, const record *row, size_t column);

#endif
