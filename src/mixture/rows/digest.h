/* Checksums that tell one set of rows from another, however they are cut into blocks. */
#ifndef BMX_MIXTURE_DIGEST_H
#define BMX_MIXTURE_DIGEST_H

#include "bellmix/rows.h"

/* Stirs bytes into a checksum. */
uint64_t bmx_digest_bytes(uint64_t digest, const void *bytes, size_t size);

/* The checksum of the values and weights of rows that have been checked. */
bmx_status bmx_digest_rows(const bmx_rows *rows, uint64_t *digest);

/* The checksum of some rows followed by `n_second` more. */
uint64_t bmx_digest_join(uint64_t first, uint64_t second, uint64_t n_second);

#endif
