#include "formats/scanner.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"

enum { MAX_NUMBER = 400, MAX_QUOTED = 24 };

ptrdiff_t bmx_read_stdio(void *buffer, size_t size, void *context)
{
    const size_t got = fread(buffer, 1, size, context);
    return ferror(context) ? -1 : (ptrdiff_t)got;
}

size_t bmx_scan_ahead(bmx_scanner *s, size_t size)
{
    while (s->held - s->at < size && !s->ended) {
        memmove(s->window, s->window + s->at, s->held - s->at);
        s->start += s->at;
        s->held -= s->at;
        s->at = 0;
        const ptrdiff_t got = s->read(s->window + s->held, sizeof s->window - s->held, s->context);
        if (got < 0)
            s->error = errno ? errno : EIO;
        s->ended = got <= 0;
        s->held += got > 0 ? (size_t)got : 0;
    }
    return s->held - s->at;
}

bool bmx_scan_match(bmx_scanner *s, const char *bytes, size_t size)
{
    const bool found = bmx_scan_ahead(s, size) >= size && !memcmp(s->window + s->at, bytes, size);
    s->at += found ? size : 0;
    return found;
}

int bmx_skip_space(bmx_scanner *s)
{
    while (bmx_is_space(bmx_peek(s)))
        bmx_next_byte(s);
    return bmx_peek(s);
}

bmx_status bmx_scan_text_start(bmx_scanner *s)
{
    if (bmx_scan_match(s, "\xff\xfe", 2) || bmx_scan_match(s, "\xfe\xff", 2))
        return bmx_fail(BMX_ERR_FORMAT, "it is UTF-16 or UTF-32 text; save it as UTF-8");
    bmx_scan_match(s, "\xef\xbb\xbf", 3);
    return BMX_OK;
}

bool bmx_scan_word(bmx_scanner *s, const char *stops, char *word, size_t size)
{
    for (size_t length = 0; length < size; length++, s->at++) {
        const int c = bmx_peek(s);
        word[length] = '\0';
        if (c <= ' ' || c == 0x7f || strchr(stops, c))
            return true;
        word[length] = (char)c;
    }
    word[size - 1] = '\0';
    return false;
}

bmx_status bmx_scan_number(bmx_scanner *s, const char *stops, bmx_buffer *values)
{
    char word[MAX_NUMBER];
    double value;
    if (bmx_scan_word(s, stops, word, sizeof word) && bmx_parse_decimal(word, &value))
        return bmx_append(values, &value, sizeof value) ? BMX_OK : bmx_fail_memory("the values");
    if (!*word || bmx_peek(s) == EOF)
        return bmx_scan_expected(s, "a number");
    if (*word == '"')
        return bmx_scan_fail(s, "%.*s is in quotes, so not a number", MAX_QUOTED, word);
    return bmx_scan_fail(s, "\"%.*s\" is not a number", MAX_QUOTED, word);
}

/* Leaves the last byte to be read, which shows whether the file is that long. */
static size_t seek_past(bmx_scanner *s, size_t size)
{
    const size_t ahead = s->held - s->at;
    if (size <= ahead + sizeof s->window || size > PTRDIFF_MAX ||
        fseeko(s->context, (off_t)(size - ahead - 1), SEEK_CUR) != 0)
        return size;
    s->start += s->at + size - 1;
    s->at = s->held = 0;
    return 1;
}

bmx_status bmx_scan_some(bmx_scanner *s, size_t size, bmx_buffer *out)
{
    if (!out && s->seeks)
        size = seek_past(s, size);
    for (size_t piece; size > 0 && (piece = bmx_min(size, bmx_scan_ahead(s, 1))); size -= piece) {
        if (out && !bmx_append(out, s->window + s->at, piece))
            return bmx_fail_memory("the file's contents");
        s->at += piece;
    }
    return BMX_OK;
}

bmx_status bmx_scan_bytes(bmx_scanner *s, size_t size, bmx_buffer *out, const char *what)
{
    const uint64_t from = s->start + s->at;
    BMX_TRY(bmx_scan_some(s, size, out));
    if (s->start + s->at - from < size)
        return bmx_scan_fail(s, "cut short in %s", what);
    return BMX_OK;
}

bmx_status bmx_scan_at(const bmx_scanner *s, uint64_t offset, void *bytes, size_t size)
{
    FILE *file = s->context;
    if (fseeko(file, (off_t)offset, SEEK_SET) == 0 && fread(bytes, 1, size, file) == size &&
        fseeko(file, (off_t)(s->start + s->held), SEEK_SET) == 0)
        return BMX_OK;
    return bmx_fail(BMX_ERR_IO, "%s", feof(file) ? "the file has become shorter" : strerror(errno));
}

void bmx_scan_error(const bmx_scanner *s, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bmx_vset_error(format, arguments);
    va_end(arguments);
    if (s->line)
        bmx_set_error("line %zu: %s", s->line, bmx_last_error());
    else
        bmx_set_error("byte %" PRIu64 ": %s", s->start + s->at, bmx_last_error());
}

void bmx_scan_unexpected(bmx_scanner *s, const char *wanted)
{
    const size_t ahead = bmx_min(bmx_scan_ahead(s, MAX_QUOTED), MAX_QUOTED);
    const char *found = (const char *)s->window + s->at;
    size_t length = 0;
    while (length < ahead && found[length] > ' ' && found[length] < 0x7f)
        length++;
    const bool last = length == ahead && ahead < MAX_QUOTED;
    if (last && (length == 0 || !strchr("]}>", found[length - 1])))
        bmx_scan_error(s, "cut short where %s should be", wanted);
    else if (length == 0)
        bmx_scan_error(s, "expected %s, but found the byte 0x%02x", wanted, s->window[s->at]);
    else
        bmx_scan_error(s, "expected %s, but found \"%.*s\"", wanted, (int)length, found);
}

bmx_status bmx_scan_end(bmx_scanner *s)
{
    return bmx_skip_space(s) == EOF ? BMX_OK : bmx_scan_fail(s, "it goes on after the model");
}

bmx_status bmx_scan_outcome(const bmx_scanner *s, bmx_status status)
{
    if (!s->error)
        return status;
    errno = s->error;
    return bmx_fail(BMX_ERR_IO, "%s", strerror(s->error));
}
