/* Files that the command writes. */
#ifndef CLI_OUTPUT_FILE_H
#define CLI_OUTPUT_FILE_H

#include "bellmix/model_file.h"
#include "output/plan.h"

/* Saves a model, unless the path is null, with a note if the format has no place for its column
 * names. Subcommands save before they print, since printing may fail or wait. */
bool save_model(const bmx_model *model, const char *path, bmx_model_format format);

/* Makes the file hold these bytes, or leaves it as it was. A null path means standard output. */
bool save_bytes(const char *path, const void *bytes, size_t size);

#endif
