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
    *text = (lines){source, stream_name(source), .buffer = allocate(1, 1)};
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
        if (got == 0 && text->n_raw == 0) /* some encodings hold a letter back for its accent */
            iconv(text->converter, NULL, NULL, &out, &room);
        /* What precedes a bad byte is handed over first, so that the line number is right. */
        if (out > buffer || (got == 0 && text->n_raw == 0))
            return out - buffer;
        if (got == 0) {
            print_message("error", "%s, line %zu: the text is not valid %s; check --encoding",
                          text->name, text->at.number + 1, text->encoding);
            return -1;
        }
    }
}

static char *text_at(const lines *text, size_t offset)
{
    return text->buffer + (offset - text->from);
}

static bool read_more(lines *text)
{
    const size_t from = text->keep_from < text->at.offset ? text->keep_from : text->at.offset;
    const size_t size = text->to - from;
    if (text->to - text->at.offset > ((size_t)MAX_LINE_MIB << 20) + LOOK_AHEAD + LONGEST_ENDING)
        return fail("%s, line %zu: the line is longer than the limit of %d MiB", text->name,
                    text->at.number + 1, MAX_LINE_MIB);
    if (size > (size_t)MAX_BUFFER_MIB << 20)
        return fail("%s, line %zu: there has been no row for %d MiB", text->name, text->at.number,
                    MAX_BUFFER_MIB);
    if (from > text->from)
        memmove(text->buffer, text_at(text, from), size);
    text->from = from;
    text->buffer = grow(text->buffer, &text->capacity, size + READ_SIZE + LINE_PADDING, 1);
    char *space = text->buffer + size;
    const ptrdiff_t got =
        text->encoding ? read_converted(text, space) : stream_read(space, READ_SIZE, text->source);
    if (got < 0)
        return false;
    text->ended = got == 0;
    text->to += (size_t)got;
    memset(space + got, 0, LINE_PADDING);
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
        buffered = text->to - text->at.offset;
        const char *start = text_at(text, text->at.offset);
        size += strcspn(start + size, "\r\n");
        if (size < buffered && start[size] == '\0')
            size++;
        else if (size + LONGEST_ENDING + LOOK_AHEAD < buffered || text->ended)
            break;
        else if (!read_more(text))
            return false;
    }
    *line = (text_span){buffered ? text_at(text, text->at.offset) : NULL, size};
    if (buffered == 0)
        return true;
    text->at.offset += size + ending_size(line->text + size);
    text->at.number++;
    /* Files that were joined have byte-order marks further down too. */
    while (*line->text == *"\ufeff" && strip_prefix(line, WORDS("\ufeff")))
        continue;
    return true;
}

bool lines_near_end(const lines *text)
{
    if (!text->ended || text->to - text->at.offset > LOOK_AHEAD)
        return false;
    size_t count = 0;
    for (const char *at = text_at(text, text->at.offset); *at; at++) {
        if (isalnum((unsigned char)*at)) {
            count++;
            at += strcspn(at, "\r\n") - 1;
        }
    }
    return count < FEW_LINES;
}

bool lines_extend(lines *text, text_span *line)
{
    const size_t start = text->from + (size_t)(line->text - text->buffer), kept = text->keep_from;
    text_span next = {0};
    text->keep_from = start < kept ? start : kept;
    const bool ok = lines_next(text, &next);
    text->keep_from = kept;
    line->text = text_at(text, start);
    line->size = next.text ? (size_t)(next.text - line->text) + next.size : line->size;
    return ok;
}

text_span lines_take(lines *text, const char *until)
{
    const char *start = text_at(text, text->keep_from);
    const size_t size = until ? (size_t)(until - start) : text->to - text->keep_from;
    text->keep_from += size;
    return (text_span){start, size};
}

bool check_encoding(const lines *text, text_span span, size_t number)
{
    return is_utf8(span) || fail("%s, line %zu: the text " NOT_UTF8, text->name, number);
}
