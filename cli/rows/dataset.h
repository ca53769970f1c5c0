/* The rows of one or more data files, read once and kept for many passes: in memory if --memory
 * allows, and otherwise on disk. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "bellmix/fit.h"
#include "rows/groups.h"
#include "rows/labels.h"
#include "rows/store.h"

/* Starts as all zero. */
typedef struct {
    bmx_rows rows;   /* with a source in place of data, if they are on disk */
    char **names;    /* of the columns; null if they are a whole file's, and it names none */
    size_t n_errors; /* in a row, after its values */
    char *values;
    double *weights;
    size_t values_capacity, weights_capacity;
    store *disk;
    labelling classes; /* of the column that the settings keep, if any, */
    grouping groups;   /* or else these */
} dataset;

/* `paths` ends with null. `fit` is the largest fit to leave room for; its `init`, if it has one,
 * says which columns. Free the dataset even on failure. */
bool dataset_load(dataset *data, char **paths, const input_settings *settings,
                  const bmx_fit_options *fit, const bmx_compute *compute);

/* The same, for work with a model that has been fitted. */
bool dataset_load_for(dataset *data, char **paths, const input_settings *settings,
                      const bmx_model *model, const bmx_compute *compute);

void dataset_free(dataset *data);

#endif
