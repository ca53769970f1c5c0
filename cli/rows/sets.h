/* Data files as named sets of rows, handed over a batch of whole sets at a time. A set is a run of
 * equal cells in the column that settings->keep names; or else an archive's entry, or a file. */
#ifndef CLI_SETS_H
#define CLI_SETS_H

#include "input/input.h"

typedef struct {
    bmx_rows all;   /* the sets, end to end */
    bmx_rows *sets; /* [n_sets]; some may be empty */
    char **names;   /* [n_sets] */
    size_t n_sets;
} set_batch;

typedef struct {
    const bmx_parameters *model;     /* says which columns */
    size_t bytes_a_row, bytes_a_set; /* of the results, which a batch leaves room for */
    bool (*take)(const set_batch *batch, void *context);
    void *context;
} set_consumer;

/* `paths` ends with null, settings->memory is set, and settings->missing does not marginalize. */
bool read_sets(char **paths, const input_settings *settings, const set_consumer *consumer);

#endif
