/* Rows on disk, which a fit goes through many times. Blocks are mapped into memory one at a time,
 * while another thread reads the next. */
#ifndef CLI_STORE_H
#define CLI_STORE_H

#include "bellmix/source.h"
#include "system/files.h"

/* Where a file holds some rows just as the library takes them. */
typedef struct {
    const char *path; /* null if it does not; otherwise it must outlive the store */
    file_facts facts;
    size_t offset, stride; /* in bytes */
} row_place;

/* The bytes that a row takes during a fit, beside its values. */
static inline size_t cost_of_row(bool weighted)
{
    return (weighted ? 3 : 1) * sizeof(double);
}

typedef struct store store;

/* For rows of this type and width. A block takes about `block_size` bytes, and the library may
 * copy `spare` bytes of rows. */
store *store_open(const bmx_rows *like, size_t n_errors, size_t block_size, size_t spare);
void store_close(store *disk);

/* Adds rows. Unless they have a place, they are copied to a temporary file, and must have no gaps
 * between them. */
bool store_add(store *disk, const row_place *place, const bmx_rows *rows);

/* The folder of the temporary file, or null if none was needed. */
const char *store_folder(const store *disk);

/* Ends the adding. Null on failure. If a file later changes or cannot be read, the source says so
 * and ends the process. */
const bmx_source *store_source(store *disk);

#endif
