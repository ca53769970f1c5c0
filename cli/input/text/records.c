#include "input/text/records.h"

#include <ctype.h>
#include <string.h>

#include "bellmix/model.h"
#include "input/text/number.h"
#include "support/memory.h"
#include "support/message.h"

static inline void add_cell(record *row, const char *text, const char *end)
{
    if (row->width == row->capacity) {
        if (row->width > BMX_MAX_COLUMNS) /* next_record() refuses it */
            return;
        row->cells = grow(row->cells, &row->capacity, row->width + 1, sizeof *row->cells);
    }
    row->cells[row->width++] = (text_span){text, (size_t)(end - text)};
    if (end > text)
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

static inline const char *skip_padding(const char *at, const char *end, char separator)
{
    while (at < end && is_blank(*at) && (*at != separator || separator == ' '))
        at++;
    return at;
}

/* The first quotation mark that is not one of a pair, or the end. */
static inline const char *find_closing(const char *at, const char *end, char quote)
{
    while ((at = find_in_line(at, end, quote)) + 1 < end && at[1] == quote)
        at += 2;
    return at;
}

/* Adds the cells from offset `from`. Returns that of a cell which is still open, or SIZE_MAX. */
static inline __attribute__((always_inline)) size_t add_cells(record *row, size_t from,
                                                              char separator, bool by_blanks)
{
    const char quote = row->quote;
    for (const char *at = row->text.text + from, *end = row->text.text + row->text.size;;) {
        const char *start = at = skip_padding(at, end, separator), *stop;
        if (by_blanks && at == end && row->width > 0)
            return SIZE_MAX;
        if (at < end && *at == quote) {
            stop = find_closing(++start, end, quote);
            if (stop == end)
                return (size_t)(at - row->text.text);
            at = skip_padding(stop + 1, end, separator);
            if (at < end && (by_blanks ? at == stop + 1 : *at != separator)) {
                row->fault = "a quotation mark is out of place or never closed";
                return SIZE_MAX;
            }
        } else {
            while (by_blanks && at < end && !is_blank(*at))
                at++;
            stop = at = by_blanks ? at : find_in_line(at, end, separator);
            while (start < stop && is_blank(stop[-1]))
                stop--;
        }
        add_cell(row, start, stop);
        if (at == end)
            return SIZE_MAX;
        at += !by_blanks;
    }
}

bool split_record(record *row, char separator, lines *more)
{
    row->width = row->filled = 0;
    row->fault = NULL;
    const size_t first = row->comment && separator == ' ' ? strcspn(row->text.text, " \r\n") : 0;
    for (size_t from = first;
         (from = separator == ' ' ? add_cells(row, from, ' ', true)
                                  : add_cells(row, from, separator, false)) != SIZE_MAX;) {
        const size_t dropped = more ? more->from : 0, capacity = more ? more->capacity : 0;
        for (const char *end = NULL, *close = NULL; close == end && !row->fault;) {
            const size_t size = row->text.size;
            if (more && !lines_extend(more, &row->text))
                return false;
            if (row->text.size == size || size > (size_t)MAX_LINE_MIB << 20)
                row->fault = "a quotation mark is never closed";
            end = row->text.text + row->text.size;
            close = find_closing(row->text.text + size, end, row->quote);
        }
        if (row->fault)
            break;
        if (more &&
            (more->from != dropped || more->capacity != capacity)) /* the cells have moved */
            from = row->width = row->filled = 0;
    }
    if (row->fault)
        row->width = row->filled = 0;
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

static bool is_skipped(const dialect *form, size_t line)
{
    for (size_t i = 0; i < form->n_skipped; i++)
        if (line >= form->skipped[i][0] && line <= form->skipped[i][1])
            return true;
    return false;
}

/* Neither "#5", "#N/A" nor a first column called "#" starts a comment. */
static void find_mark(record *row, char separator)
{
    text_span rest = row->text;
    const char first = *rest.text;
    if ((first != '#' && first != '/' && first != '%') ||
        !strip_prefix(&rest, WORDS("#", "//", "%")))
        return;
    row->comment = first != '%' && (rest.size == 0 || *rest.text == ' ');
    const char stops[] = {separator, '\r', '\n', '\0'};
    row->marked = row->comment || first != '#' ||
                  !(isdigit((unsigned char)*rest.text) || *rest.text == separator ||
                    is_failed_value((text_span){row->text.text, strcspn(row->text.text, stops)}));
}

bool next_record(lines *text, const dialect *form, record *row)
{
    do {
        row->start = text->at;
        if (!lines_next(text, &row->text))
            return false;
    } while (row->text.text && (is_skipped(form, text->at.number) ||
                                (row->text.size > 0 && is_decoration(row->text))));
    row->line = row->text.text ? text->at.number : 0;
    if (row->line == 0)
        return true;
    row->apart = row->empty;
    row->quote = form->quote;
    row->marked = row->comment = false;
    find_mark(row, form->separator);
    const line_position second_line = text->at;
    if (!split_record(row, form->separator, row->marked ? NULL : text))
        return false;
    if (row->fault)
        text->at = second_line;
    row->end = text->at;
    /* "" is how a table of one column writes a missing value. */
    row->empty = row->filled == 0 && !row->fault && !row->marked &&
                 !(row->text.size == 2 && *row->text.text == row->quote);
    return row->width <= BMX_MAX_COLUMNS ||
           fail("%s, line %zu: the row has more columns than the limit of %d", text->name,
                row->line, BMX_MAX_COLUMNS);
}

text_span raw_cell(const record *row, size_t column)
{
    const text_span cell = row->cells[column];
    const bool quoted = cell.text > row->text.text && cell.text[-1] == row->quote;
    return quoted ? (text_span){cell.text - 1, cell.size + 2} : cell;
}

text_span copy_cell(const record *row, size_t column)
{
    const text_span cell = row->cells[column];
    const bool quoted = raw_cell(row, column).size > cell.size;
    char *copy = allocate(cell.size + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < cell.size; i += quoted && cell.text[i] == row->quote ? 2 : 1)
        copy[size++] = cell.text[i];
    return (text_span){copy, size};
}
