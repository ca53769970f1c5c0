#include "input/text/records.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "bellmix/model.h"
#include "support/memory.h"
#include "support/message.h"

enum { PARSER_BLOCK = 1 << 16 };

static inline void add_cell(records *reader, const char *text, size_t size)
{
    record *row = &reader->current;
    if (row->width == reader->cells_capacity) {
        if (row->width > BMX_MAX_COLUMNS) /* records_next() refuses it */
            return;
        row->cells = grow(row->cells, &reader->cells_capacity, row->width + 1, sizeof *row->cells);
    }
    row->cells[row->width++] = (text_span){text, size};
    if (size > 0)
        row->filled = row->width;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* The next `c` in a line, or its end. Most cells are shorter than a call of memchr() is worth. */
static inline const char *find_in_line(const char *at, const char *end, char c)
{
    const uint64_t each = 0x0101010101010101;
    for (uint64_t word; at < end; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word ^= (unsigned char)c * each;
        const uint64_t zeros = (word - each) & ~word & 0x80 * each; /* the lowest is exact */
        if (zeros) {
            at += __builtin_ctzll(zeros) / 8;
            break;
        }
    }
    return at < end ? at : end;
}

/* Adds the cell whose opening quotation mark is at `at`, and returns what follows its closing one:
 * null if that is not on this line. */
static inline const char *add_quoted_cell(records *reader, const char *at, const char *end)
{
    const char *close = find_in_line(at + 1, end, '"');
    if (close == end)
        return NULL;
    if (close + 1 == end || close[1] != '"') {
        add_cell(reader, at + 1, (size_t)(close - at - 1));
        return close + 1;
    }
    char *const start = reader->unquoted + reader->n_unquoted, *out = start;
    for (at++; at < end; *out++ = *at++) {
        if (*at == '"' && (++at == end || *at != '"')) {
            reader->n_unquoted += (size_t)(out - start);
            add_cell(reader, start, (size_t)(out - start));
            return at;
        }
    }
    return NULL;
}

static bool is_padding(const records *reader, char c)
{
    return is_blank(c) && c != reader->separator;
}

/* These two split a line where it lies, which is several times as fast as libcsv. They give up on
 * a cell that goes on in the next line, and on a stray quotation mark. */
static bool split_at_separators(records *reader, const char *at, const char *end)
{
    for (;; at++) {
        while (at < end && is_padding(reader, *at))
            at++;
        if (at < end && *at == '"' && !reader->current.comment) {
            at = add_quoted_cell(reader, at, end);
            while (at && at < end && is_padding(reader, *at))
                at++;
            if (!at || (at < end && *at != reader->separator))
                return false;
        } else {
            const char *start = at, *stop = at = find_in_line(at, end, reader->separator);
            while (start < stop && is_blank(stop[-1]))
                stop--;
            add_cell(reader, start, (size_t)(stop - start));
        }
        if (at == end)
            return true;
    }
}

static bool split_at_blanks(records *reader, const char *at, const char *end)
{
    for (;;) {
        while (at < end && is_blank(*at))
            at++;
        if (at == end)
            return true;
        if (*at == '"' && !reader->current.comment) {
            at = add_quoted_cell(reader, at, end);
            if (!at || (at < end && !is_blank(*at)))
                return false;
        } else {
            const char *start = at;
            while (at < end && !is_blank(*at))
                at++;
            add_cell(reader, start, (size_t)(at - start));
        }
    }
}

static void end_cell(void *text, size_t size, void *context)
{
    records *reader = context;
    if (!text && reader->separator == ' ') /* the gap between two spaces */
        return;
    if (reader->n_unquoted + size > reader->unquoted_capacity)
        reader->unquoted =
            grow(reader->unquoted, &reader->unquoted_capacity, reader->n_unquoted + size, 1);
    if (text)
        memcpy(reader->unquoted + reader->n_unquoted, text, size);
    reader->n_unquoted += size;
    add_cell(reader, NULL, size); /* its place is set once the buffer has stopped moving */
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    ((records *)context)->record_ended = true;
}

static void close_parser(records *reader)
{
    if (reader->has_parser)
        csv_free(&reader->parser);
    reader->has_parser = false;
}

static void open_parser(records *reader)
{
    csv_init(&reader->parser, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_delim(&reader->parser, (unsigned char)reader->separator);
    csv_set_blk_size(&reader->parser, PARSER_BLOCK);
    reader->has_parser = true;
}

static bool feed(records *reader, text_span text)
{
    csv_parse(&reader->parser, text.text, text.size, end_cell, end_record, reader);
    if (csv_error(&reader->parser) == CSV_ENOMEM)
        allocated(NULL);
    return csv_error(&reader->parser) == CSV_SUCCESS;
}

/* Reads a record that those gave up on, which may go on past its first line. */
static bool split_quoted(records *reader, text_span line)
{
    record *row = &reader->current;
    if (!reader->has_parser)
        open_parser(reader);
    row->width = row->filled = reader->n_unquoted = 0;
    reader->record_ended = false;
    for (size_t total = 0; !row->fault && !reader->record_ended;) {
        total += line.size + 1;
        if (!line.text || total > (size_t)MAX_LINE_MIB << 20)
            row->fault = "a quotation mark is never closed";
        else if (!feed(reader, line) || !feed(reader, span_of("\n")))
            row->fault = "a quotation mark is out of place or never closed";
        else if (!reader->record_ended && !lines_next(reader->text, &line))
            return false;
    }
    if (row->fault) {
        close_parser(reader);
        row->width = row->filled = 0;
    }
    for (size_t c = 0, at = 0; c < row->width; at += row->cells[c++].size)
        row->cells[c].text = reader->unquoted + at;
    return true;
}

/* A line such as |---|---| or =====, a Markdown fence, or the byte that ends a file in DOS. Three
 * dashes alone are a missing value. */
static bool is_decoration(text_span line)
{
    if (isalnum((unsigned char)line.text[line.size - 1]) && *line.text != '`') /* most lines */
        return false;
    if (strspn(line.text, "-=+|: \t") == line.size)
        return memmem(line.text, line.size, "----", 4) || memmem(line.text, line.size, "===", 3) ||
               (memmem(line.text, line.size, "---", 3) && memchr(line.text, '|', line.size));
    return strncmp(line.text, "```", 3) == 0 || (line.size == 1 && *line.text == '\x1a');
}

/* The size of the "#" or "//" that makes a line a comment, or 0. */
static size_t comment_mark(text_span line)
{
    const size_t size = line.text[0] == '#'                          ? 1
                        : line.text[0] == '/' && line.text[1] == '/' ? 2
                                                                     : 0;
    return size > 0 && (line.size == size || line.text[size] == ' ') ? size : 0;
}

bool records_next(records *reader)
{
    record *row = &reader->current;
    size_t empty_from = 0;
    for (size_t n_above = 0;; n_above++) {
        text_span line;
        do {
            if (!lines_next(reader->text, &line))
                return false;
        } while (line.size > 0 && is_decoration(line));
        *row = (record){line.text ? reader->text->number : 0, row->cells, .n_above = n_above,
                        .empty_from = empty_from};
        if (!line.text)
            return true;
        if (line.size == 0)
            continue;
        if (line.size > reader->unquoted_capacity)
            reader->unquoted = grow(reader->unquoted, &reader->unquoted_capacity, line.size, 1);
        reader->n_unquoted = 0;
        const char *start = line.text + comment_mark(line), *end = line.text + line.size;
        row->comment = start > line.text;
        const bool plain = reader->separator == ' ' ? split_at_blanks(reader, start, end)
                                                    : split_at_separators(reader, start, end);
        if (!plain && !split_quoted(reader, line))
            return false;
        if (row->width > BMX_MAX_COLUMNS)
            return fail("%s, line %zu: the row has more columns than the limit of %d",
                        reader->text->name, row->line, BMX_MAX_COLUMNS);
        /* "" is how a table of one column writes a missing value. */
        const bool is_lone_empty_cell =
            line.size == 2 && plain && memcmp(line.text, "\"\"", 2) == 0;
        if (row->filled > 0 || row->fault || is_lone_empty_cell)
            return true;
        reader->n_empty_rows += row->width > 1;
        empty_from = empty_from == 0 && row->width > 1 ? row->line : empty_from;
    }
}

void records_close(records *reader)
{
    close_parser(reader);
    free(reader->current.cells);
    free(reader->unquoted);
}
