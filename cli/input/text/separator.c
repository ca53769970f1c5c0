/* Finding what separates a text table's cells. */
#include <ctype.h>
#include <string.h>

#include "input/text/top.h"

/* How good a table a separator makes. */
typedef struct {
    bool regular; /* most rows have the same two or more cells, and some are numbers */
    bool headed;
    size_t n_numbers, n_words; /* in the data, from the first row with a number on */
    size_t n_rows, n_misfits;  /* rows of the data, and those with another width */
    size_t width;
    table_top top;
} merit;

static merit merit_of(const preview *view, const dialect *given)
{
    merit m = {.width = view->width, .top = find_top(view, given->header_line)};
    for (const preview_row *row = view->rows + m.top.body; row < view->rows + view->count; row++) {
        if (!is_table_row(view, row)) {
            const bool padded = row->record.filled == view->width && view->width > 1;
            m.n_misfits += !row->record.comment && !padded;
            continue;
        }
        m.n_rows++;
        m.n_numbers += row->n_numbers;
        for (size_t c = 0; c < view->width && m.n_numbers > 0; c++)
            m.n_words += row->kinds[c] == CELL_WORD;
    }
    m.regular = view->width > 1 && m.n_numbers > 0 && m.n_rows >= m.n_misfits;
    m.headed = m.top.fit >= HEADER_SHORT && m.n_numbers > 0;
    return m;
}

static bool is_better(merit a, merit b)
{
    if (a.regular != b.regular)
        return a.regular;
    if (a.headed != b.headed)
        return a.headed;
    return a.n_numbers + b.n_numbers > 0 ? a.n_numbers > b.n_numbers : a.width > b.width;
}

/* Whether `c` is at an end of the word, or beside a digit, as a separator of numbers would be. */
static bool looks_split_by(text_span word, char c)
{
    for (size_t i = 0; i < word.size; i++)
        if (word.text[i] == c &&
            (i == 0 || i + 1 == word.size || isdigit((unsigned char)word.text[i - 1]) ||
             isdigit((unsigned char)word.text[i + 1])))
            return true;
    return false;
}

static bool words_look_split_by(const preview *view, size_t body, char c)
{
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++)
        for (size_t i = 0; i < row->record.width && !row->record.comment; i++)
            if (row->kinds[i] == CELL_WORD && looks_split_by(row->record.cells[i], c))
                return true;
    return false;
}

/* Spaces occur in any text, so they beat a regular table only by explaining its separators: as
 * decimal commas, or as tabs that pad the columns. */
static bool spaces_win(const preview *view, merit m, const preview *best, merit best_merit)
{
    if (!m.regular || !best_merit.regular)
        return m.regular;
    if (best->separator != '\t')
        return m.headed >= best_merit.headed &&
               !words_look_split_by(view, m.top.body, best->separator);
    return m.headed != best_merit.headed
               ? m.headed
               : m.n_misfits < best_merit.n_misfits ||
                     (m.n_words == 0 && m.n_misfits == 0 && m.width != best->filled);
}

/* Whether some line is like 3,05 or -0,5, which nobody would write for two whole numbers. */
static bool has_telling_zero(const preview *view, size_t body)
{
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++) {
        if (row->n_numbers == 0)
            continue;
        text_span line = row->record.cells[0];
        const char *zero = memmem(line.text, line.size, ",0", 2);
        if ((zero && zero + 2 < line.text + line.size) || strip_prefix(&line, WORDS("-0,")))
            return true;
    }
    return false;
}

/* 2,5 is two numbers unless a header with one name, a zero or --decimal says otherwise. */
static bool one_column_wins(const preview *view, merit m, const dialect *given)
{
    const record *header = &view->rows[m.top.header].record;
    const bool one_name = m.headed && !header->comment && header->width == 1 &&
                          !memchr(header->cells[0].text, ',', header->cells[0].size);
    return m.n_words == 0 && given->decimal != '.' &&
           (one_name || given->decimal == ',' ||
            ((!m.headed || header->comment) && has_telling_zero(view, m.top.body)));
}

bool preview_best(preview *best, lines *text, const dialect *given)
{
    *best = (preview){0};
    if (given->separator)
        return preview_read(best, text, given);

    static const char candidates[] = {'\t', ';', '|',
                                      ',',  ' ', NO_SEPARATOR}; /* the first wins ties */
    merit best_merit = {0};
    for (size_t i = 0; i < sizeof candidates; i++) {
        if (candidates[i] == NO_SEPARATOR && best->separator != ',')
            break;
        preview view;
        dialect tried = *given;
        tried.separator = candidates[i];
        if (!preview_read(&view, text, &tried)) {
            preview_free(&view);
            return false;
        }
        const merit m = merit_of(&view, given);
        /* What one separator makes rows of, another may not pass off as titles. */
        const bool lopsided =
            m.regular && best_merit.regular &&
            (m.n_rows > 2 * best_merit.n_rows + 2 || best_merit.n_rows > 2 * m.n_rows + 2);
        const bool wins = lopsided                        ? m.n_rows > best_merit.n_rows
                          : candidates[i] == ' '          ? spaces_win(&view, m, best, best_merit)
                          : candidates[i] == NO_SEPARATOR ? one_column_wins(&view, m, given)
                                                          : i == 0 || is_better(m, best_merit);
        preview_free(wins ? best : &view);
        if (wins) {
            *best = view;
            best_merit = m;
        }
    }
    return true;
}
