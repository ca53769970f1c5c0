/* Numbers and missing values as people and spreadsheets write them. */
#ifndef CLI_NUMBER_H
#define CLI_NUMBER_H

#include "input/table/span.h"

typedef enum {
    READ_WORD,    /* neither a number nor missing */
    READ_MISSING, /* the value is NaN */
    READ_NUMBER,  /* perhaps infinite */
    READ_GROUPED  /* a number with a point or comma between its thousands */
} reading;

/* `mark` is the decimal mark, '.' or ','. */
reading read_cell(text_span cell, char mark, double *value);

/* Whether it is a number with one mark or the other. */
bool is_number(text_span cell);

/* Whether it is one but for a stray bracket or separator, or for bytes of another encoding. */
bool is_wrapped_number(text_span cell);

/* Whether it is what stands where a measurement or a formula failed: <0.1, ND or #DIV/0!. */
bool is_failed_value(text_span cell);

#endif
