/* Text whose first lines say what it is: Excel's "sep=", ARFF, and formats that are not read. */
#include <string.h>

#include "input/text/layout.h"
#include "support/message.h"

static bool starts_with(text_span line, const char *word)
{
    return line.text && line.size >= strlen(word) &&
           strncasecmp(line.text, word, strlen(word)) == 0;
}

static bool next_line(lines *text, text_span *line, const char *comment_marks)
{
    do {
        if (!lines_next(text, line))
            return false;
        *line = trimmed(*line);
    } while (line->text && (line->size == 0 || strchr(comment_marks, *line->text)));
    return true;
}

/* `rest` is like " 'body mass' real" or " class {1,2}". */
static void add_attribute(table *source, text_span rest)
{
    rest = trimmed(rest);
    const bool quoted = strip_prefix(&rest, WORDS("'", "\""));
    const size_t most = strcspn(rest.text, !quoted                ? " \t{\r\n"
                                           : rest.text[-1] == '"' ? "\"\r\n"
                                                                  : "'\r\n");
    const size_t size = most < rest.size ? most : rest.size,
                 used = size + (quoted && size < rest.size);
    const text_span type = trimmed((text_span){rest.text + used, rest.size - used});
    const bool numeric =
        starts_with(type, "numeric") || starts_with(type, "real") || starts_with(type, "integer");
    table_add_column(source, (text_span){rest.text, size},
                     numeric                  ? COLUMN_NUMBERS
                     : starts_with(type, "{") ? COLUMN_NOMINAL
                                              : COLUMN_TEXT);
}

static bool read_arff_header(lines *text, dialect *form, table *source)
{
    text_span line = {0};
    do {
        if (!next_line(text, &line, "%"))
            return false;
        if (starts_with(line, "@attribute"))
            add_attribute(source, (text_span){line.text + 10, line.size - 10});
    } while (starts_with(line, "@attribute"));
    const line_position data = text->at;
    if (!starts_with(line, "@data") || source->n_columns == 0)
        return fail("%s, line %zu: an ARFF file needs @attribute lines, then @data", text->name,
                    data.number);
    if (!next_line(text, &line, "%"))
        return false;
    text->at = data;
    source->has_header = true;
    form->header_line = HEADER_NONE;
    form->decimal = '.';
    if (form->quote == '"' && !memchr(line.text ? line.text : "", '"', line.size))
        form->quote = '\'';
    return !starts_with(line, "{") || fail("%s is a sparse ARFF file; " SAVE_AS_CSV, text->name);
}

/* An IPAC table has keywords after backslashes, names between bars, and then rows without bars. */
static bool check_not_ipac(lines *text, text_span line)
{
    const bool keyword = starts_with(line, "\\") && !starts_with(line, "\\N"),
               barred = starts_with(line, "|");
    for (int i = 0; i < 4 && starts_with(line, "|"); i++)
        if (!lines_next(text, &line))
            return false;
    return !(keyword || (barred && starts_with(line, " ") && !memchr(line.text, '|', line.size) &&
                         trimmed(line).size > 0)) ||
           fail("%s is an IPAC table; " SAVE_AS_CSV, text->name);
}

bool read_preamble(lines *text, dialect *form, table *source)
{
    text_span line;
    if (!lines_next(text, &line))
        return false;
    /* In UTF-16, a line with no Latin letters may have its only NUL just after its ending. */
    const size_t seen = text->at.offset + (text->at.offset < text->to);
    if (memchr(text->buffer, '\0', seen))
        return fail(memmem(text->buffer, seen, "\0\0", 2) ||
                            !(memchr(text->buffer, '\0', 2) || (unsigned char)*text->buffer >= 0xfe)
                        ? "%s is a binary file of no known format; see --format, or " SAVE_AS_CSV
                        : "%s is not UTF-8; give --encoding utf-16 for UTF-16, which Excel calls "
                          "Unicode text",
                    text->name);
    line_position top = {0};
    if (line.size == 5 && starts_with(line, "sep=")) {
        if (!form->separator)
            form->separator = line.text[4];
        top = text->at;
    }
    text->at = top;
    if (form->header_line == 0) {
        if (!next_line(text, &line, "#%"))
            return false;
        if (starts_with(line, "@relation"))
            return read_arff_header(text, form, source);
        if (starts_with(line, "~V"))
            return fail("%s is a LAS well log; " SAVE_AS_CSV, text->name);
        if (!check_not_ipac(text, line))
            return false;
    }
    text->at = form->header_line == 1 ? (line_position){0} : top;
    for (line = span_of("");
         line.text && form->header_line != HEADER_NONE && text->at.number + 1 < form->header_line;)
        if (!lines_next(text, &line))
            return false;
    return true;
}
