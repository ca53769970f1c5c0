/* What model files and serialised statistics share: a header before the payload, and a CRC-32 of
 * both after it. */
#ifndef BMX_ENVELOPE_H
#define BMX_ENVELOPE_H

#include "bellmix/model.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the formats are little-endian");

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t covariance;
    uint64_t k, d;
    uint64_t payload_size;
} bmx_header;

typedef struct {
    char magic[8];
    uint32_t version; /* the one written, and the latest that can be read */
    const char *name;
    uint32_t forms_since; /* the first version whose `covariance` may be any form, or 0 */
} bmx_envelope;

/* The size of the whole. */
size_t bmx_envelope_size(size_t payload_size);

/* Writes the header and checksum around a payload that is already in place. */
void bmx_envelope_seal(const bmx_envelope *kind, bmx_form covariance, size_t k, size_t d,
                       void *bytes, size_t size);

/* Reads and checks the header, from the first `size` bytes. */
bmx_status bmx_envelope_header(const bmx_envelope *kind, const void *bytes, size_t size,
                               bmx_header *header);

/* Checks the size and checksum of the whole. */
bmx_status bmx_envelope_verify(const bmx_header *header, const void *bytes, size_t size);

/* Copy `size` bytes to or from `*cursor`, and move it on. */
void bmx_put(char **cursor, const void *from, size_t size);
void bmx_get(const char **cursor, void *to, size_t size);

#endif
