/* A data file as blocks of rows that the library accepts. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "bellmix/model.h"
#include "input/table/table.h"

/* Starts as all zero. */
typedef struct {
    table *table;
    int missing; /* as in input_settings */
    bool blank;  /* may_be_blank applied: no columns were chosen, so only close it */
    bool weighted;
    size_t memory;
    size_t n_read, n_incomplete;      /* rows so far, and those that were dropped */
    size_t n_rows_missing, n_missing; /* rows so far that keep missing values, and those values */

    /* The latest block. The table's own n_rows counts the dropped rows too. */
    bmx_rows rows;
    bool *complete; /* [table->n_rows] false if dropped */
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

/* Says how many missing values were marginalized, if any were. */
void note_marginalized(const input *in);

/* The same, for a command that prints a result for each row, dropped or not. */
void note_missing_results(const input *in);

#endif
