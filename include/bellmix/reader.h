/* Reading files of numbers, a block of rows at a time. docs/input-files.md gives the formats. */
#ifndef BELLMIX_READER_H
#define BELLMIX_READER_H

#include "bellmix/rows.h"

typedef enum {
    BMX_READER_NPY = 0,   /* NumPy's, with real numbers in one or two dimensions */
    BMX_READER_FVECS = 1, /* each row is an int32 length, then that many float32 */
    BMX_READER_BVECS = 2, /* the same with uint8 */
    BMX_READER_IVECS = 3  /* the same with int32 */
} bmx_reader_format;

/* Supplies a file's next bytes, as read(2) does: it returns how many it put in `buffer`, 0 at the
 * end of the file, or -1 with errno set. */
typedef ptrdiff_t (*bmx_read_fn)(void *buffer, size_t size, void *context);

typedef struct bmx_reader bmx_reader;

/* Reads the file's header. `read` gets `context`, and must work for as long as the reader lives.
 * Memory follows the bytes that arrive, never the size that a header claims. */
BMX_API bmx_status bmx_reader_open(bmx_reader_format format, bmx_read_fn read, void *context,
                                   bmx_reader **reader);

/* Points `rows` (set its size first) at the next rows, until the next call: at least one and at
 * most `max_rows`, or none at the end of the file. With `max_rows` 0 it gives the type and the
 * number of columns alone.
 *
 * uint8 and bool come as BMX_UINT8, float32 and float16 as BMX_FLOAT32, and the rest as
 * BMX_FLOAT64. NaN and infinity are passed on. An array in Fortran order is held whole, unless
 * the reader may seek.
 * A cut or corrupt file is BMX_ERR_FORMAT, and a failure of `read` is BMX_ERR_IO; after either,
 * the reader can only be freed. */
BMX_API bmx_status bmx_reader_next(bmx_reader *reader, size_t max_rows, bmx_rows *rows);

/* Supplies bytes from anywhere in the file, as pread(2) does. */
typedef ptrdiff_t (*bmx_read_at_fn)(void *buffer, size_t size, uint64_t offset, void *context);

/* Lets the reader take an array in Fortran order a block at a time. Call it before reading rows. */
BMX_API bmx_status bmx_reader_allow_seeking(bmx_reader *reader, bmx_read_at_fn read_at);

/* Whether the file holds the rows just as they are handed out, and aligned, so that it can be
 * mapped into memory. If so, sets the first row's offset in bytes, and the stride as in bmx_rows.
 */
BMX_API bool bmx_reader_in_place(const bmx_reader *reader, size_t *offset, size_t *stride);

/* Null is allowed. */
BMX_API void bmx_reader_free(bmx_reader *reader);

#endif
