/* One array of an .npz file, which is a zip archive of .npy files. */
#ifndef CLI_NPZ_H
#define CLI_NPZ_H

#include "input/table/stream.h"

typedef struct npz npz;

/* `array` may be null if the archive holds only one. An archive that is not a plain file is held
 * in memory, up to `limit` bytes. Null on failure. */
npz *npz_open(stream *source, const char *array, size_t limit);
void npz_close(npz *archive);

/* A bmx_read_fn for the array's .npy bytes. It reports its own failures. */
ptrdiff_t npz_read(void *buffer, size_t size, void *context);

#endif
