/* A stream as lines of UTF-8, ended by LF, CRLF or CR. */
#ifndef CLI_LINES_H
#define CLI_LINES_H

#include <iconv.h>

#include "input/table/span.h"
#include "input/table/stream.h"

/* At least LINE_PADDING bytes may be read past the end of a line. */
enum { MAX_LINE_MIB = 32, LINE_PADDING = 8 };

/* Starts as all zero. */
typedef struct {
    stream *source;
    const char *name;
    size_t number; /* of the latest line, from 1 */
    /* While this is set, every line stays in memory and lines_seek() can go back. */
    bool rewindable;

    char *buffer; /* ends with a NUL */
    size_t capacity, start, end;
    bool ended;

    const char *encoding; /* null if the bytes are UTF-8 already */
    iconv_t converter;
    char *raw; /* bytes that wait to be converted */
    size_t n_raw;
} lines;

bool lines_open(lines *text, stream *source, const char *encoding);
void lines_close(lines *text);

/* The next line without its ending, until the next call. Its text is null after the last. */
bool lines_next(lines *text, text_span *line);

/* Whether at most a few short lines with letters or digits follow, as in a table's footer. */
bool lines_near_end(const lines *text);

/* Makes line `number` the next one. */
bool lines_seek(lines *text, size_t number);

/* Refuses text of line `number` that is not UTF-8. */
bool check_encoding(const lines *text, text_span span, size_t number);

#endif
