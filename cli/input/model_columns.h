/* Options that name a model's columns, and not a data file's. */
#ifndef CLI_MODEL_COLUMNS_H
#define CLI_MODEL_COLUMNS_H

#include "bellmix/model.h"
#include "input/table/table.h"

/* Adds to `set` the distinct columns that `text` lists, as --columns would. `path` and `option` are
 * for messages. Free set->indices even on failure. */
bool list_model_columns(const bmx_parameters *model, const char *path, const char *option,
                        const char *text, column_set *set);

/* The same for "A=1.5,B=2". Sets [d] `values`, in the set's order. With `ranges`, it takes
 * "A=1..2,B=..5", and `values` is [d][2], with NaN for an end that is left out. */
bool list_model_values(const bmx_parameters *model, const char *path, const char *option,
                       const char *text, bool ranges, column_set *set, double *values);

#endif
