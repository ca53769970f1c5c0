/* Choosing a table's columns: by the user's options, by a model's names, or by what they hold. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include "bellmix/model.h"
#include "input/table/names.h"

/* Adds the columns that an option lists. `text`, which may be null, is one name, or names, numbers
 * and ranges as a line of CSV. */
bool add_listed(const name_index *index, const char *option, const char *text, column_set *set);

/* Fills the table's `used`, with the column of weights last, and `kept`. `model` may be null. */
bool choose_columns(table *source, const input_settings *settings, const bmx_parameters *model);

#endif
