#include "input/text/top.h"

#include <ctype.h>
#include <string.h>

#include "input/text/number.h"
#include "support/memory.h"

/* Only the columns that hold numbers can tell a header from data. */
typedef struct {
    const preview *view;
    bool *numeric; /* [width] */
    size_t n_numeric;
} evidence;

/* A row's cells in those columns. */
typedef struct {
    size_t written, numbers;
    size_t failed, words; /* by is_failed_value(), and the rest */
    size_t units;         /* among the words */
} tally;

/* A cell that starts with a common unit, or a word in brackets that is not a flag such as (D). */
static bool is_unit(text_span cell)
{
    static const char units[] = " m km cm mm um nm in ft mi pc kpc g kg mg ug ng lb oz t s ms us "
                                "ns sec min h hr day days yr"
                                " year years L l mL ml mol mmol K degC degF Pa hPa kPa MPa bar "
                                "mbar psi V mV mA W kW MW mW J"
                                " kJ kWh eV keV Hz kHz MHz dB deg rad arcsec mas mag ppm ppb count "
                                "counts unit units USD EUR ";
    const bool bracketed = strip_prefix(&cell, WORDS("(", "["));
    char word[12] = " ";
    size_t size = 0;
    for (; size < cell.size && size + 3 < sizeof word && isalpha((unsigned char)cell.text[size]);
         size++)
        word[size + 1] = cell.text[size];
    word[size + 1] = ' ';
    return strstr(units, word) || strip_prefix(&cell, WORDS("%", "°", "µ", "μ")) ||
           (bracketed && size > 1 && islower((unsigned char)word[size]));
}

static tally tally_of(const evidence *seen, const preview_row *row)
{
    tally sum = {0};
    for (size_t c = 0; c < row->record.width && c < seen->view->width; c++) {
        if (!seen->numeric[c] || row->kinds[c] == CELL_EMPTY)
            continue;
        sum.written++;
        sum.numbers += row->kinds[c] >= CELL_WHOLE;
        if (row->kinds[c] == CELL_WORD) {
            *(is_failed_value(row->record.cells[c]) ? &sum.failed : &sum.words) += 1;
            sum.units += is_unit(row->record.cells[c]);
        }
    }
    return sum;
}

static size_t count_written(const preview_row *row)
{
    size_t count = 0;
    for (size_t c = 0; c < row->record.width; c++)
        count += row->kinds[c] != CELL_EMPTY;
    return count;
}

/* Such as "Source:,NOAA". */
static bool is_detail(const preview_row *row)
{
    text_span first = row->record.width ? row->record.cells[0] : span_of("");
    return strip_suffix(&first, WORDS(":", "="));
}

static bool is_plainly_data(const evidence *seen, const preview_row *row)
{
    const tally sum = tally_of(seen, row);
    const size_t values = sum.numbers + sum.failed;
    return is_table_row(seen->view, row) && sum.words == 0 && values > 0 &&
           (2 * values > seen->n_numeric || values == count_written(row));
}

/* Whether a line above a table with no header is certain to be no row, not even a broken one. */
static bool is_title(const evidence *seen, size_t i)
{
    const preview *view = seen->view;
    const preview_row *row = &view->rows[i];
    const tally sum = tally_of(seen, row);
    if (row->record.comment || (is_detail(row) && !is_plainly_data(seen, row)) ||
        (row->record.marked && row->n_numbers == 0))
        return true;
    if (is_table_row(view, row))
        return row->record.filled == 1 && sum.words == 1;
    const double count = row->record.width == 1 ? whole_value(row, 0) : 0,
                 below = (double)(view->count - i - 1);
    if (view->width > 1 && (view->whole_file ? count == below : count >= below))
        return true; /* the number of points, as in a .pts file */
    return !row->record.fault && (sum.words > 0 || row->n_numbers + sum.failed == 0);
}

static bool could_be_header(const evidence *seen, const preview_row *row)
{
    const record *cells = &row->record;
    if (cells->filled == 0 || cells->filled > seen->view->width ||
        cells->width < seen->view->filled || is_detail(row))
        return false;
    if (seen->n_numeric == 0)
        return count_written(row) == cells->filled;
    const tally sum = tally_of(seen, row);
    const bool unnamed_index = seen->numeric[0] && row->kinds[0] == CELL_EMPTY;
    return sum.numbers == 0 && sum.words > 0 && 2 * (sum.written + unnamed_index) > seen->n_numeric;
}

static bool is_units(const evidence *seen, const preview_row *row)
{
    const tally sum = tally_of(seen, row);
    return is_table_row(seen->view, row) && sum.units > 0 && sum.numbers + sum.failed == 0;
}

bool could_be_names(const preview_row *row)
{
    size_t first = 0;
    while (first < row->record.filled && row->kinds[first] < CELL_WHOLE)
        first++;
    const double start = whole_value(row, first);
    for (size_t c = first; c < row->record.filled; c++)
        if (whole_value(row, c) != start + (double)(c - first))
            return false;
    return start == 0 || (start >= 1900 && start <= 2100 && row->record.filled > first + 1);
}

/* Of the rows above the data that could be the header, the one with most names. Of two equals it
 * is the earlier, unless only that is followed by an empty line. A comment is the last resort. */
static bool find_fitting_header(const evidence *seen, size_t *header)
{
    const preview *view = seen->view;
    size_t most = 0, end = 0;
    for (; end < view->count && !is_plainly_data(seen, &view->rows[end]); end++) {
        const preview_row *row = &view->rows[end];
        if (row->record.comment || !could_be_header(seen, row))
            continue;
        const size_t count = count_written(row) + (row->kinds[0] == CELL_EMPTY);
        const bool spaced = end + 2 < view->count && row[1].record.apart && row[2].record.apart;
        if (count > most ||
            (count == most && seen->n_numeric > 0 && row->record.apart && !spaced)) {
            most = count;
            *header = end;
        }
    }
    if (most > 0 || end == 0)
        return most > 0;
    *header = end - 1;
    return could_be_header(seen, &view->rows[end - 1]);
}

/* For a table with no header of words that fits it. */
static table_top find_odd_header(const evidence *seen, size_t body)
{
    const preview *view = seen->view;
    if (body + 1 < view->count && is_table_row(view, &view->rows[body]) && seen->numeric[0] &&
        view->rows[body].kinds[0] == CELL_EMPTY && could_be_names(&view->rows[body]) &&
        counts_the_rows(view, body + 1, 0)) /* pandas' ",0,1,2" */
        return (table_top){HEADER_FITS, body, .body = body + 1};

    const preview_row *above = body > 0 ? &view->rows[body - 1] : NULL;
    if (above && !above->record.comment && above->n_numbers == 0) {
        const bool has_row_names = !seen->numeric[0] || counts_the_rows(view, body, 0);
        if (above->record.filled + 1 == view->width && above->record.width < view->width &&
            has_row_names)
            return (table_top){HEADER_SHORT, body - 1, .body = body};
        if (view->separator != ' ' && above->record.width != view->width &&
            count_written(above) > 1)
            return (table_top){HEADER_MISFIT, body - 1, .body = body};
    }
    return (table_top){HEADER_ABSENT, .body = body};
}

static table_top find_top_by(const evidence *seen, size_t header_line)
{
    const preview *view = seen->view;
    const bool given = header_line != 0 && header_line != HEADER_NONE;
    size_t header = 0;
    if (given || (header_line == 0 && find_fitting_header(seen, &header))) {
        const size_t next = header + 1;
        const bool units = next < view->count && is_units(seen, &view->rows[next]);
        return (table_top){HEADER_FITS, header, units, next + units};
    }
    size_t body = 0;
    while (body < view->count && is_title(seen, body))
        body++;
    if (body == view->count) /* with no numbers anywhere, nothing marks a title */
        body = 0;
    return header_line == 0 ? find_odd_header(seen, body)
                            : (table_top){HEADER_ABSENT, .body = body};
}

table_top find_top(const preview *view, size_t header_line)
{
    size_t first = 0;
    while (first < view->count &&
           !(is_table_row(view, &view->rows[first]) && view->rows[first].n_numbers > 0))
        first++;
    evidence seen = {view, .numeric = allocate(view->width, sizeof *seen.numeric)};
    for (size_t c = 0; c < view->width; c++) {
        seen.numeric[c] = is_numeric(count_column(view, first, c));
        seen.n_numeric += seen.numeric[c];
    }
    const table_top top = find_top_by(&seen, header_line);
    free(seen.numeric);
    return top;
}
