/* How a text table is written. */
#ifndef CLI_DIALECT_H
#define CLI_DIALECT_H

#include "input/table/table.h"

#define HEADER_NONE ((size_t)-1)
#define NO_SEPARATOR '\037' /* ASCII's unit separator, which text does not hold */
#define NO_QUOTE '\n'       /* which no cell starts with */

/* A zero is still to be worked out from the file. */
typedef struct {
    char separator; /* a space stands for any run of spaces and tabs */
    char decimal;   /* '.' or ',' */
    char quote;
    size_t header_line;   /* or HEADER_NONE */
    size_t (*skipped)[2]; /* ranges of lines */
    size_t n_skipped;
    const na_values *missing;
} dialect;

/* Takes what the user said. Free `skipped` whether or not this succeeds. */
bool parse_dialect(const input_settings *settings, dialect *given);

/* Words match in either case, and numbers by their value under the decimal `mark`. */
bool is_na_value(const na_values *set, text_span cell, char mark);

/* `list` is like "-999,ND", or null. */
na_values parse_na_values(const char *list);

#endif
