/* Reading Kaldi's tables of features: a matrix for each key. docs/kaldi.md gives the formats. */
#ifndef BELLMIX_ARCHIVE_H
#define BELLMIX_ARCHIVE_H

#include "bellmix/reader.h"

typedef enum {
    BMX_ARCHIVE_ARK = 0, /* keys and matrices: float, double, text or compressed */
    BMX_ARCHIVE_SCP = 1  /* lines of a key and where its matrix is; the files named are opened */
} bmx_archive_format;

typedef struct bmx_archive bmx_archive;

/* Points to the path in a specifier as Kaldi's tools take it, such as "ark:x", "t,ark:x" or
 * "scp,s,cs:x", and sets `*format` unless that is null. Null if `text` is no specifier. The options
 * are ignored. */
BMX_API const char *bmx_archive_specifier(const char *text, bmx_archive_format *format);

/* `read` gets `context`, and must work for as long as the archive lives. Memory follows the bytes
 * that arrive, never the size that a header claims.
 *
 * In the calls that follow, a cut or corrupt file is BMX_ERR_FORMAT, and so is an scp entry that is
 * a shell command; a file that cannot be read is BMX_ERR_IO. The message gives the key and the
 * place. After a failure, the archive can only be freed. */
BMX_API bmx_status bmx_archive_open(bmx_archive_format format, bmx_read_fn read, void *context,
                                    bmx_archive **archive);

/* The same for the file at `path`, which messages then name. */
BMX_API bmx_status bmx_archive_open_file(bmx_archive_format format, const char *path,
                                         bmx_archive **archive);

/* Moves to the next entry, and points `key` at its key until this is called again. The key is null
 * after the last entry. */
BMX_API bmx_status bmx_archive_next(bmx_archive *archive, const char **key);

/* The file that an scp file's current entry lies in, until the next entry; otherwise null. */
BMX_API const char *bmx_archive_entry_file(const bmx_archive *archive);

/* Points `rows` (set its size first) at the entry's next rows, until the next call: at least one
 * and at most `max_rows`, or none at the entry's end. With `max_rows` 0 it gives the type and the
 * number of columns alone, which is 0 for an empty entry. Both may differ between entries.
 *
 * Heed the stride. A vector is one row. Double and text entries come as BMX_FLOAT64, and the rest
 * as BMX_FLOAT32. NaN and infinity are passed on. */
BMX_API bmx_status bmx_archive_rows(bmx_archive *archive, size_t max_rows, bmx_rows *rows);

/* Null is allowed. */
BMX_API void bmx_archive_free(bmx_archive *archive);

#endif
