/* Bytes that grow at the end, and numbers as text whatever the program's locale. */
#ifndef BMX_BUFFER_H
#define BMX_BUFFER_H

#include "core/memory.h"

/* Starts as all zero; release `bytes` with free(). Once memory has run out, `failed` stays set
 * and nothing more is added, so a writer need look only at the end. */
typedef struct {
    char *bytes;
    size_t size, capacity;
    bool failed;
} bmx_buffer;

/* Adds `size` bytes for the caller to fill. Null if there is no memory. */
void *bmx_extend(bmx_buffer *buffer, size_t size);

bool bmx_append(bmx_buffer *buffer, const void *bytes, size_t size);
void bmx_append_text(bmx_buffer *buffer, const char *text);
void bmx_append_decimal(bmx_buffer *buffer, double value, int digits);

/* False unless the whole of `text` is a number. */
bool bmx_parse_decimal(const char *text, double *value);

#endif
