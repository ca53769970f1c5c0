#include "input/text/totals.h"

static const double SHOWN = 5e-3, CLOSE = 1e-4, FAR_OUT = 4;

bool has_totals_label(const record *row)
{
    static const char *const labels[] = {"total",  "totals", "grand total", "subtotal", "sum",
                                         "summe",  "gesamt", "somme",       "suma",     "totale",
                                         "totaal", "mean",   "average",     "avg",      NULL};
    text_span label = row->cells[0];
    if (label.size < 3 || label.text[0] < 'A') /* numbers leave here */
        return false;
    label.size -= label.text[label.size - 1] == ':';
    return span_is_one_of(label, labels);
}

static bool is_near(double value, double target, double tolerance)
{
    return fabs(value - target) <= tolerance * fabs(target);
}

bool sums_up(const column_total *totals, const double *values, size_t count)
{
    size_t n_numbers = 0, n_matches = 0;
    for (size_t c = 0; c < count; c++) {
        if (isnan(values[c]) || totals[c].count < 2)
            continue;
        n_numbers++;
        n_matches += is_near(values[c], totals[c].sum, SHOWN) ||
                     is_near(values[c], totals[c].sum / (double)totals[c].count, SHOWN);
    }
    return n_matches > 0 && 2 * n_matches >= n_numbers;
}

bool is_plainly_sums(const column_total *totals, const double *values, size_t count)
{
    bool far_out = false;
    for (size_t c = 0; c < count; c++) {
        if (!isnan(values[c]) && !is_near(values[c], totals[c].sum, CLOSE))
            return false;
        far_out |= fabs(values[c]) > FAR_OUT * totals[c].largest;
    }
    return far_out;
}
