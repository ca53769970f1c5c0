/* What the user said of how a text table is written. */
#ifndef CLI_DIALECT_H
#define CLI_DIALECT_H

#include "input/table/settings.h"
#include "input/table/span.h"

/* The words and numbers of --na-values. */
typedef struct {
    char **words; /* ends with null */
    double *numbers;
    size_t n_words, n_numbers;
} na_values;

void na_values_free(na_values *set);

/* Words match in either case, and numbers by their value under the decimal `mark`. */
bool is_na_value(const na_values *set, text_span cell, char mark);

#define HEADER_NONE ((size_t)-1)
#define NO_SEPARATOR '\037' /* ASCII's unit separator, which text does not hold */

/* How a text table is written. A zero is still to be worked out from the file. */
typedef struct {
    char separator;     /* a space stands for any run of spaces and tabs */
    char decimal;       /* '.' or ',' */
    size_t header_line; /* or HEADER_NONE */
    na_values missing;
} dialect;

/* Free `missing` whether or not this succeeds. */
bool parse_dialect(const input_settings *settings, dialect *given);

#endif
