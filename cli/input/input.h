/* A data file as blocks of rows that the library accepts: complete and finite. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "bellmix/model.h"
#include "input/table.h"

/* Starts as all zero. */
typedef struct {
    table *table;
    bool drop_missing, weighted;
    size_t memory;
    size_t n_read, n_incomplete; /* rows so far */

    /* The latest block. The table's own n_rows counts the incomplete rows too. */
    bmx_rows rows;
    bool *complete; /* [table->n_rows] */
    double *weights;
    size_t complete_capacity, weights_capacity;
} input;

/* Finds before any long work that a later file of a list, which ends with null, is not there. */
bool check_readable(char **paths);

/* Opens the file and chooses its columns: the model's, unless that is null. */
bool input_open(input *in, const char *path, const input_settings *settings,
                const bmx_parameters *model);
void input_close(input *in);

/* A good number of rows for a block, within --memory, and at most `limit`. */
size_t input_block_rows(const input *in, size_t limit);

/* The file has ended when in->table->n_rows is 0. */
bool input_next(input *in, size_t max_rows);

#endif
