/* A whole data file in memory. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "input/input.h"

/* Starts as all zero. */
typedef struct {
    bmx_rows rows;
    char **names; /* of the columns; null if they are a whole file's, and it names none */
    char *values;
    double *weights;
    size_t values_capacity, weights_capacity;
} dataset;

/* `model`, which may be null, says which columns. Free the dataset even on failure. */
bool dataset_load(dataset *data, const char *path, const input_settings *settings,
                  const bmx_parameters *model);
void dataset_free(dataset *data);

#endif
