/* The words and numbers that the user says stand for missing values. */
#ifndef CLI_STAND_INS_H
#define CLI_STAND_INS_H

#include "input/span.h"

/* All zero for none. */
typedef struct {
    char **words; /* ends with null */
    double *numbers;
    size_t n_words, n_numbers;
} stand_ins;

/* `list` is like "-999,ND", or null. */
stand_ins stand_ins_from(const char *list);
void stand_ins_free(stand_ins *set);

/* Words match in either case, and numbers by their value under the decimal `mark`. */
bool is_stand_in(const stand_ins *set, text_span cell, char mark);

#endif
