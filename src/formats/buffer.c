#include "formats/buffer.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

void *bmx_extend(bmx_buffer *buffer, size_t size)
{
    const size_t start = buffer->size, needed = bmx_add(start, size);
    if (!buffer->failed && (needed > buffer->capacity || !buffer->bytes)) {
        const size_t capacity = bmx_max(needed, bmx_max(2 * buffer->capacity, FIRST_CAPACITY));
        char *bytes = capacity <= PTRDIFF_MAX ? realloc(buffer->bytes, capacity) : NULL;
        buffer->failed = !bytes;
        if (bytes)
            *buffer = (bmx_buffer){.bytes = bytes, .size = start, .capacity = capacity};
    }
    if (buffer->failed)
        return NULL;
    buffer->size = needed;
    return buffer->bytes + start;
}

bool bmx_append(bmx_buffer *buffer, const void *bytes, size_t size)
{
    void *room = bmx_extend(buffer, size);
    if (room)
        memcpy(room, bytes, size);
    return room != NULL;
}

void bmx_append_text(bmx_buffer *buffer, const char *text)
{
    bmx_append(buffer, text, strlen(text));
}

static locale_t plain_locale;

__attribute__((constructor)) static void find_plain_locale(void)
{
    plain_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

void bmx_append_decimal(bmx_buffer *buffer, double value, int digits)
{
    char text[32];
    const locale_t theirs = uselocale(plain_locale);
    snprintf(text, sizeof text, "%.*g", digits, value);
    uselocale(theirs);
    bmx_append_text(buffer, text);
}

bool bmx_parse_decimal(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod_l(text, &end, plain_locale);
    return end > text && !*end;
}
