#include "input/records.h"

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

/* Gives up on a quoted cell that holds a quotation mark or a separator. */
static inline bool add_simple_cell(records *reader, const char *start, const char *end)
{
    if (start < end && *start == '"' && !reader->current.comment) {
        const char *close = ++start;
        while (close < end && *close != '"')
            close++;
        if (close != --end)
            return false;
    }
    add_cell(reader, start, (size_t)(end - start));
    return true;
}

/* These two split a simple line where it lies, which is twice as fast as libcsv. */
static bool split_at_separators(records *reader, const char *at, const char *end)
{
    for (;;) {
        const char *separator = memchr(at, reader->separator, (size_t)(end - at));
        const char *stop = separator ? separator : end;
        while (at < stop && is_blank(*at))
            at++;
        while (at < stop && is_blank(stop[-1]))
            stop--;
        if (!add_simple_cell(reader, at, stop))
            return false;
        if (!separator)
            return true;
        at = separator + 1;
    }
}

static bool split_at_blanks(records *reader, const char *at, const char *end)
{
    for (;;) {
        while (at < end && is_blank(*at))
            at++;
        if (at == end)
            return true;
        const char *start = at;
        while (at < end && !is_blank(*at))
            at++;
        if (!add_simple_cell(reader, start, at))
            return false;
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
    reader->unquoted = grow(reader->unquoted, &reader->unquoted_capacity, 1, 1);
    reader->has_parser = true;
}

static bool feed(records *reader, text_span text)
{
    csv_parse(&reader->parser, text.text, text.size, end_cell, end_record, reader);
    if (csv_error(&reader->parser) == CSV_ENOMEM)
        allocated(NULL);
    return csv_error(&reader->parser) == CSV_SUCCESS;
}

/* Reads a record that has quoted cells, and so may go on past its first line. */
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

bool records_next(records *reader)
{
    record *row = &reader->current;
    size_t empty_from = 0;
    for (bool after_gap = false;; after_gap = true) {
        text_span line;
        if (!lines_next(reader->text, &line))
            return false;
        *row = (record){line.text ? reader->text->number : 0, row->cells, .after_gap = after_gap,
                        .empty_from = empty_from};
        if (!line.text)
            return true;
        if (line.size == 0 || strncmp(line.text, "```", 3) == 0) /* a Markdown fence */
            continue;
        row->comment = line.text[0] == '#' && (line.size == 1 || line.text[1] == ' ');
        const char *start = line.text + row->comment, *end = line.text + line.size;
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
        if (row->filled > 0 || row->fault || is_lone_empty_cell ||
            (reader->gives_empty_rows && row->width > 1))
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
