/* A cursor over a file of text or binary fields, which knows its place for messages. */
#ifndef BMX_SCANNER_H
#define BMX_SCANNER_H

#include <stdio.h>

#include "bellmix/reader.h"
#include "formats/buffer.h"

/* Set `read`, `context` and perhaps `line`, and zero the rest. A failed read looks like the end of
 * the file until bmx_scan_outcome(). */
typedef struct {
    bmx_read_fn read;
    void *context;
    size_t line;    /* from 1; 0 where lines mean nothing, and messages give bytes */
    uint64_t start; /* the offset of window[0] */
    size_t at, held;
    bool seeks; /* the context is a FILE, which may be able to seek */
    bool ended;
    int error; /* the errno of a failed read */
    unsigned char window[1 << 14];
} bmx_scanner;

/* A bmx_read_fn whose context is a FILE. */
ptrdiff_t bmx_read_stdio(void *buffer, size_t size, void *context);

/* Tries to have `size` bytes, no more than the window's, at the cursor. Returns how many are. */
size_t bmx_scan_ahead(bmx_scanner *s, size_t size);

/* The byte at the cursor, or EOF. */
static inline int bmx_peek(bmx_scanner *s)
{
    return s->at < s->held || bmx_scan_ahead(s, 1) ? s->window[s->at] : EOF;
}

/* The same, and moves past it. */
static inline int bmx_next_byte(bmx_scanner *s)
{
    const int c = bmx_peek(s);
    s->at += c != EOF;
    s->line += s->line && c == '\n';
    return c;
}

static inline bool bmx_is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Moves past these bytes, if they are next. */
bool bmx_scan_match(bmx_scanner *s, const char *bytes, size_t size);

/* Moves past white space, and returns bmx_peek(). */
int bmx_skip_space(bmx_scanner *s);

/* Moves past the byte-order mark that may start UTF-8 text, and refuses that of UTF-16. */
bmx_status bmx_scan_text_start(bmx_scanner *s);

/* Reads up to white space, a control character, one of `stops` or the end. False if that does not
 * come within `size` bytes. */
bool bmx_scan_word(bmx_scanner *s, const char *stops, char *word, size_t size);

/* Reads such a word as a number, and appends it to `values` as a double. */
bmx_status bmx_scan_number(bmx_scanner *s, const char *stops, bmx_buffer *values);

/* Appends `size` bytes, or all that are left if those are fewer. Memory follows the bytes that
 * arrive. With a null `out`, they are passed over. */
bmx_status bmx_scan_some(bmx_scanner *s, size_t size, bmx_buffer *out);

/* The same, but there must be that many. `what` names them. */
bmx_status bmx_scan_bytes(bmx_scanner *s, size_t size, bmx_buffer *out, const char *what);

/* For a scanner that `seeks`: reads the bytes at `offset`, without moving the cursor. */
bmx_status bmx_scan_at(const bmx_scanner *s, uint64_t offset, void *bytes, size_t size);

/* Sets this thread's message, after the cursor's line or offset. */
void bmx_scan_error(const bmx_scanner *s, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define bmx_scan_fail(s, ...) (bmx_scan_error(s, __VA_ARGS__), BMX_ERR_FORMAT)

/* Fails because what is at the cursor is not `wanted`. */
void bmx_scan_unexpected(bmx_scanner *s, const char *wanted);

#define bmx_scan_expected(s, wanted) (bmx_scan_unexpected(s, wanted), BMX_ERR_FORMAT)

/* Fails unless only white space follows a model. */
bmx_status bmx_scan_end(bmx_scanner *s);

/* `status`, unless a read has failed. */
bmx_status bmx_scan_outcome(const bmx_scanner *s, bmx_status status);

#endif
