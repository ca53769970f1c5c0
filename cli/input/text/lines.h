/* A stream as lines of UTF-8, ended by LF, CRLF or CR. */
#ifndef CLI_LINES_H
#define CLI_LINES_H

#include <iconv.h>

#include "input/table/span.h"
#include "input/table/stream.h"

/* At least LINE_PADDING bytes may be read past the end of a line. */
enum { MAX_LINE_MIB = 32, LINE_PADDING = 8 };

typedef struct {
    size_t offset; /* in the text, as UTF-8 */
    size_t number; /* of the line before, from 1 */
} line_position;

typedef struct {
    stream *source;
    const char *name;
    line_position at; /* of the next line; it may be set back as far as `keep_from` */
    size_t keep_from; /* the offset from which text stays in memory: 0 at first, or SIZE_MAX */

    char *buffer;              /* ends with a NUL */
    size_t capacity, from, to; /* it holds the text between those two offsets */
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

/* Lengthens the latest line by its ending and the next line, if there is one. It may move. */
bool lines_extend(lines *text, text_span *line);

/* Gives the text from `keep_from` to a place in the latest line, or to the end if that is null,
 * and moves `keep_from` there. */
text_span lines_take(lines *text, const char *until);

/* Whether at most a few short lines with letters or digits follow, as in a table's footer. */
bool lines_near_end(const lines *text);

/* Refuses text of line `number` that is not UTF-8. */
bool check_encoding(const lines *text, text_span span, size_t number);

#endif
