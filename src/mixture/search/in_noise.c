/* A cluster that a fit has left to its noise belongs to no component, so no split can find it. The
 * new component lies on the noise's row whose neighbours are nearest, and just covers them. */
#include "core/error.h"
#include "core/memory.h"
#include "mixture/search/draft.h"
#include "mixture/search/moves.h"

enum { MOST_ROWS = 256, NEIGHBOURS = 8 };

/* Copies evenly spaced rows of noise, standardised, to [MOST_ROWS][d], with 0 for a missing value.
 * Returns how many. */
static size_t gather_noise(const bmx_search_sample *sample, const int64_t *labels, double *out)
{
    const bmx_rows *rows = &sample->rows;
    const size_t d = rows->n_columns;
    size_t count = 0, seen = 0, n = 0;
    for (size_t i = 0; i < rows->n_rows; i++)
        count += labels[i] < 0;
    for (size_t i = 0; i < rows->n_rows; i++) {
        if (labels[i] >= 0 || seen++ * MOST_ROWS < n * count)
            continue;
        for (size_t a = 0; a < d; a++) {
            const double x = bmx_element(rows->data, rows->dtype, i * d + a);
            out[n * d + a] = isnan(x) ? 0 : (x - sample->means[a]) / sample->deviations[a];
        }
        n++;
    }
    return n;
}

/* The squared distance from row i to the last of its neighbours. */
static double reach_of(const double *rows, size_t n, size_t d, size_t i)
{
    double nearest[NEIGHBOURS + 1];
    for (size_t other = 0; other < n; other++) {
        double sum = 0;
        for (size_t a = 0; a < d; a++)
            sum +=
                (rows[other * d + a] - rows[i * d + a]) * (rows[other * d + a] - rows[i * d + a]);
        size_t at = bmx_min(other, NEIGHBOURS);
        for (; at > 0 && nearest[at - 1] > sum; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = sum;
    }
    return nearest[NEIGHBOURS - 1];
}

bmx_status bmx_start_in_noise(bmx_starts *s, const bmx_model *from)
{
    const size_t d = from->d;
    BMX_OWNED int64_t *labels = bmx_alloc(s->sample->rows.n_rows, sizeof *labels);
    BMX_OWNED double *rows = bmx_alloc(MOST_ROWS * d, sizeof *rows);
    if (!labels || !rows)
        return bmx_fail_memory("the starts");
    BMX_TRY(bmx_evaluate(from, &s->sample->rows, &s->compute,
                         &(bmx_outputs){.size = sizeof(bmx_outputs), .labels = labels}));
    const size_t n = gather_noise(s->sample, labels, rows);
    double least = INFINITY, *centre = NULL;
    for (size_t i = 0; n >= NEIGHBOURS && i < n; i++) {
        const double reach = reach_of(rows, n, d, i);
        centre = reach < least ? rows + i * d : centre;
        least = fmin(least, reach);
    }
    if (!centre)
        return BMX_OK;
    double variance = fmax(least / (double)d, 1e-6);
    const bmx_model ball = {bmx_find_form(BMX_SPHERICAL), BMX_SPHERICAL, 1, d, .means = centre,
                            .covariances = &variance};
    bmx_draft draft;
    bmx_model *model = NULL;
    BMX_TRY(bmx_draft_begin(&draft, s->form, s->k, d));
    bmx_draft_add_others(&draft, from, SIZE_MAX, SIZE_MAX, NULL);
    const double weight = from->noise_weight * NEIGHBOURS / (double)(2 * n);
    bmx_draft_add(&draft, (bmx_draft_part){&ball, 0, weight, 1, s->sample});
    BMX_TRY(bmx_draft_finish(&draft, &model));
    return bmx_starts_add(s, model);
}
