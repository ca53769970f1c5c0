#include "input/text/odd_rows.h"

#include <string.h>

#include "input/text/number.h"
#include "support/memory.h"

static bool has_values(const record *row)
{
    for (size_t c = 0; c < row->filled; c++)
        if (is_number(row->cells[c]) || is_failed_value(row->cells[c]))
            return true;
    return false;
}

/* A line with the table's width may be a row that starts with "####", "#f00" or, if rows start
 * with text, "# 5". */
bool is_comment(const table *source, const layout *found, const record *row)
{
    const bool labelled = source->kinds[0] == COLUMN_TEXT && found->form.separator != ' ';
    if (found->declared)
        return true;
    if (fits(source, found, row))
        return row->comment && !(labelled && has_values(row));
    return row->comment || !(labelled && has_values(row));
}

bool repeats_header(const table *source, const record *row)
{
    for (size_t c = 0; c < source->used.count; c++) {
        const size_t column = source->used.indices[c];
        if (column >= row->width ||
            !span_is_one_of(row->cells[column], WORDS(source->names[column])))
            return false;
    }
    return source->has_header;
}

bool is_remark(const table *source, const layout *found, const record *row, bool apart)
{
    if (source->n_columns == 1 || row->filled == 0)
        return false;
    const text_span first = row->cells[0];
    /* A value, or part of a number as in a file that was cut short. */
    if (kind_of(first) != CELL_WORD || strchr("0123456789+-.", *first.text) ||
        is_failed_value(first))
        return false;
    const bool keyed = memmem(first.text, first.size, ": ", 2) || first.text[first.size - 1] == ':';
    const bool prose = memchr(first.text, ' ', first.size), fitting = fits(source, found, row);
    if (source->kinds[0] == COLUMN_TEXT) /* rows start with a word too */
        return !fitting && (keyed || !has_values(row)) && (apart || *first.text == '(');
    if (has_values(row))
        return apart && (keyed || (prose && !fitting));
    return !fitting || keyed || (apart && (prose || row->filled == 1));
}

bool swallows_rows(const table *source, const layout *found, const record *row)
{
    size_t n_gaps = 0;
    for (size_t i = 0; i < row->text.size; i++)
        n_gaps += row->text.text[i] == found->form.separator || row->text.text[i] == '\t';
    if (n_gaps < 2 * (source->n_columns - 1))
        return false;
    record line = {.quote = NO_QUOTE};
    size_t n_rows = 0;
    for (const char *at = row->text.text; at < row->text.text + row->text.size;
         at += line.text.size + 1) {
        line.text = (text_span){at, strcspn(at, "\r\n")};
        split_record(&line, found->form.separator, NULL);
        n_rows += fits(source, found, &line) && has_values(&line);
    }
    free(line.cells);
    return n_rows > 1;
}

statistic find_statistic(const record *row, bool anywhere)
{
    static const char *const names[][13] = {
        [STATISTIC_SUM] = {"total", "totals", "subtotal", "sum", "summe", "gesamt", "somme", "suma",
                           "totale", "totaal"},
        [STATISTIC_MEAN] = {"mean", "average", "avg", "mittelwert", "moyenne"},
        [STATISTIC_SD] = {"sd", "std", "stdev", "stddev", "std dev", "standard deviation"},
        [STATISTIC_MIN] = {"min", "minimum"},
        [STATISTIC_MAX] = {"max", "maximum"},
        [STATISTIC_COUNT] = {"count"},
        [STATISTIC_OTHER] = {"median", "variance"}};
    for (size_t c = 0; c < row->filled && (anywhere || c == 0); c++) {
        text_span label = row->cells[c];
        if (label.size < 2 || label.text[0] < 'A') /* numbers leave here */
            continue;
        label.size -= label.text[label.size - 1] == ':';
        if (label.size > 6 && strncasecmp(label.text + label.size - 6, " total", 6) == 0)
            return STATISTIC_SUM;
        for (statistic named = STATISTIC_SUM;
             named <= (anywhere ? STATISTIC_OTHER : STATISTIC_MEAN); named++)
            if (span_is_one_of(label, names[named]))
                return named;
    }
    return STATISTIC_NONE;
}

/* Whether `value` is `target` rounded, with as much error as the sum of n rounded terms has. A
 * whole number must also be within half a per cent. */
static bool is_shown(double value, double target, double n)
{
    double step = 1;
    while (step > 1e-12 * fabs(value) && fabs(remainder(value, step)) > 1e-13 * fabs(value))
        step /= 10;
    const double error = fabs(value - target);
    return error <= step * sqrt(n) + 1e-9 * fabs(target) &&
           (step < 1 || error <= 5e-3 * fabs(target));
}

static bool is_statistic(statistic named, const column_total *total, double value)
{
    const double n = total->count, mean = total->sum / n,
                 scatter = total->squares - total->sum * mean;
    const double targets[][2] = {[STATISTIC_MEAN] = {mean, NAN},
                                 [STATISTIC_SD] = {sqrt(scatter / (n - 1)), sqrt(scatter / n)},
                                 [STATISTIC_SUM] = {mean, NAN},
                                 [STATISTIC_MIN] = {total->low, NAN},
                                 [STATISTIC_MAX] = {total->high, NAN},
                                 [STATISTIC_COUNT] = {n, NAN},
                                 [STATISTIC_OTHER] = {value, NAN}};
    return n > 1 &&
           (is_shown(value, targets[named][0], 1) || is_shown(value, targets[named][1], 1) ||
            (named == STATISTIC_SUM && is_shown(value, total->sum, n)));
}

agreement compare_totals(statistic named, const column_total *totals, const double *values,
                         size_t count)
{
    bool some = false, all = true;
    for (size_t c = 0; c < count; c++) {
        const column_total *total = &totals[c];
        if (isnan(values[c]))
            continue;
        const bool matches = named ? is_statistic(named, total, values[c])
                                   : fabs(values[c] - total->sum) <= 1e-4 * fabs(total->sum);
        if (!named && !matches)
            return MATCH_NONE;
        some |= named ? matches
                      : total->count > 0 && fabs(values[c]) > 4 * fmax(-total->low, total->high);
        all &= matches;
    }
    return !some ? MATCH_NONE : all ? MATCH_ALL : MATCH_SOME;
}
