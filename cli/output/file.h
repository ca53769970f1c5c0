/* Files that the command writes. */
#ifndef CLI_OUTPUT_FILE_H
#define CLI_OUTPUT_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Finds before the work, not after it, that `what`, such as "the model", could not or should not
 * be saved at `path`. `data_path` is what the command reads, or null. */
bool check_output(const char *what, const char *path, const char *data_path);

/* Makes the file hold these bytes, or leaves it as it was. A null path means standard output. */
bool save_bytes(const char *path, const void *bytes, size_t size);

#endif
