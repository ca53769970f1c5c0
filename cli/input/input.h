/* A data file as blocks of rows that the library accepts. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "bellmix/model.h"
#include "input/table/table.h"

/* The search for null values, which may go on over several files. */
typedef struct {
    double *state, *values; /* as bmx_find_nulls() has them */
    char **messages;        /* [n_columns] on each of those values, or null */
    size_t n_columns;
} null_search;

/* Starts as all zero. */
typedef struct {
    table *table;
    null_search *nulls, own_nulls; /* the first may be set before opening */
    int missing;                   /* as in input_settings */
    bool blank; /* see has_later_files: no columns were chosen, so only close it */
    bool weighted, per_row;
    size_t memory;
    size_t n_read, n_incomplete;      /* rows so far, and those that were dropped */
    size_t n_rows_missing, n_missing; /* rows so far that keep missing values, and those values */

    /* The latest block. The table's own n_rows counts the dropped rows too. */
    bmx_rows rows;
    bool *complete; /* [table->n_rows] false if dropped */
    double *weights;
    size_t complete_capacity, weights_capacity;
} input;

/* Opens the file and chooses its columns: the model's, unless that is null. */
bool input_open(input *in, const char *path, const input_settings *settings,
                const bmx_parameters *model);
void input_close(input *in);

/* A good number of rows for a block, within --memory, and at most `limit`. */
size_t input_block_rows(const input *in, size_t limit);

/* The file has ended when in->table->n_rows is 0. */
bool input_next(input *in, size_t max_rows);

/* Reports the first null value, if there is one: as an error, for a fit, or else in a note. */
bool report_nulls(const null_search *nulls, bool fitting);
void null_search_free(null_search *nulls);

/* Says how many missing values were marginalized, or rows dropped for them. */
void note_missing(const input *in);

#endif
