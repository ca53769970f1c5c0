/* A copy of an input's latest block, to work on while the input reads the next. */
#ifndef CLI_BLOCK_H
#define CLI_BLOCK_H

#include "input/input.h"

/* Starts as all zero. The members are those of the input and its table. */
typedef struct {
    bmx_rows rows; /* without weights */
    size_t n_rows, n_kept;
    bool *complete;
    char *kept_text;
    size_t *kept_starts;
    void *values;
    size_t complete_capacity, text_capacity, starts_capacity, values_capacity;
} input_block;

void input_copy_block(const input *in, input_block *block);
void input_block_free(input_block *block);

#endif
