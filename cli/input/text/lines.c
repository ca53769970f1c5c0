#include "input/text/lines.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "support/memory.h"
#include "support/message.h"

enum { READ_SIZE = 1 << 18, MAX_BUFFER_MIB = 8 * MAX_LINE_MIB };

/* Unless the text ends sooner, more than LOOK_AHEAD bytes are buffered beyond the latest line. */
enum { LOOK_AHEAD = 4096, FEW_LINES = 10, LONGEST_ENDING = 3 };

bool lines_open(lines *text, stream *source, const char *encoding)
{
    *text = (lines){source, stream_name(source), .rewindable = true, .buffer = allocate(1, 1)};
    if (!encoding)
        return true;
    text->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)text->converter == -1)
        return fail("\"%s\" is not an encoding; 'iconv -l' lists them", encoding);
    text->encoding = encoding;
    text->raw = allocate(READ_SIZE, 1);
    return true;
}

void lines_close(lines *text)
{
    if (text->encoding)
        iconv_close(text->converter);
    free(text->raw);
    free(text->buffer);
}

/* Like stream_read(), through the converter. */
static ptrdiff_t read_converted(lines *text, char *buffer)
{
    for (;;) {
        const ptrdiff_t got =
            stream_read(text->raw + text->n_raw, READ_SIZE - text->n_raw, text->source);
        if (got < 0)
            return -1;
        text->n_raw += (size_t)got;
        char *in = text->raw, *out = buffer;
        size_t room = READ_SIZE;
        iconv(text->converter, &in, &text->n_raw, &out, &room);
        memmove(text->raw, in, text->n_raw);
        /* What precedes a bad byte is handed over first, so that the line number is right. */
        if (out > buffer || (got == 0 && text->n_raw == 0))
            return out - buffer;
        if (got == 0) {
            print_message("error", "%s, line %zu: the text is not valid %s; check --encoding",
                          text->name, text->number + 1, text->encoding);
            return -1;
        }
    }
}

static bool read_more(lines *text)
{
    if (text->end - text->start > ((size_t)MAX_LINE_MIB << 20) + LOOK_AHEAD + LONGEST_ENDING)
        return fail("%s, line %zu: the line is longer than the limit of %d MiB", text->name,
                    text->number + 1, MAX_LINE_MIB);
    if (!text->rewindable) {
        text->end -= text->start;
        memmove(text->buffer, text->buffer + text->start, text->end);
        text->start = 0;
    } else if (text->end > (size_t)MAX_BUFFER_MIB << 20) {
        return fail("%s: no table starts in the first %d MiB", text->name, MAX_BUFFER_MIB);
    }
    text->buffer = grow(text->buffer, &text->capacity, text->end + READ_SIZE + LINE_PADDING, 1);
    char *space = text->buffer + text->end;
    const ptrdiff_t got =
        text->encoding ? read_converted(text, space) : stream_read(space, READ_SIZE, text->source);
    if (got < 0)
        return false;
    text->ended = got == 0;
    text->end += (size_t)got;
    memset(text->buffer + text->end, 0, LINE_PADDING);
    return true;
}

/* CR CR LF is what Python's csv module writes on Windows, to a file in text mode. */
static size_t ending_size(const char *at)
{
    if (at[0] != '\r')
        return at[0] == '\n';
    return at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 1;
}

bool lines_next(lines *text, text_span *line)
{
    size_t size = 0, buffered;
    for (;;) {
        buffered = text->end - text->start;
        const char *start = text->buffer + text->start;
        size += strcspn(start + size, "\r\n");
        if (size < buffered && start[size] == '\0')
            size++;
        else if (size + LONGEST_ENDING + LOOK_AHEAD < buffered || text->ended)
            break;
        else if (!read_more(text))
            return false;
    }
    *line = (text_span){buffered ? text->buffer + text->start : NULL, size};
    if (buffered == 0)
        return true;
    text->start += size + ending_size(line->text + size);
    text->number++;
    /* Files that were joined have byte-order marks further down too. */
    while (*line->text == *"\ufeff" && strip_prefix(line, (const char *const[]){"\ufeff", NULL}))
        continue;
    return true;
}

bool lines_near_end(const lines *text)
{
    if (!text->ended || text->end - text->start > LOOK_AHEAD)
        return false;
    size_t count = 0;
    for (const char *at = text->buffer + text->start; *at; at++) {
        if (isalnum((unsigned char)*at)) {
            count++;
            at += strcspn(at, "\r\n") - 1;
        }
    }
    return count < FEW_LINES;
}

bool lines_seek(lines *text, size_t number)
{
    text->start = text->number = 0;
    for (text_span line = span_of(""); line.text && text->number + 1 < number;)
        if (!lines_next(text, &line))
            return false;
    return true;
}

bool check_encoding(const lines *text, text_span span, size_t number)
{
    return is_utf8(span) || fail("%s, line %zu: the text " NOT_UTF8, text->name, number);
}
