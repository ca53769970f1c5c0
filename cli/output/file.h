/* Files that the command writes. */
#ifndef CLI_OUTPUT_FILE_H
#define CLI_OUTPUT_FILE_H

#include "bellmix/model_file.h"

/* Finds before the work, not after it, that `what`, such as "the model", could not or should not
 * be saved at `path`. `data_path` is what the command reads, or null. */
bool check_output(const char *what, const char *path, const char *data_path);

/* Saves a model, with a note if the format has no place for its column names. */
bool save_model(const bmx_model *model, const char *path, bmx_model_format format);

/* Makes the file hold these bytes, or leaves it as it was. A null path means standard output. */
bool save_bytes(const char *path, const void *bytes, size_t size);

#endif
