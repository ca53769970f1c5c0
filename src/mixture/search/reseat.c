/* Starts for a fit that has collapsed. Sound optima near it can be small and narrow, which groups
 * of rows seldom are. */
#include "core/error.h"
#include "core/memory.h"
#include "mixture/search/draft.h"
#include "mixture/search/moves.h"

/* Sets `apart` to a random row less `from`, with 0 for a missing value. */
static void draw_row(bmx_starts *s, const double *from, double *apart)
{
    const bmx_rows *rows = &s->sample->rows;
    const size_t row = (size_t)(bmx_uniform(&s->random) * (double)rows->n_rows);
    for (size_t a = 0; a < rows->n_columns; a++) {
        const double x = bmx_element(rows->data, rows->dtype, row * rows->n_columns + a);
        apart[a] = isnan(x) ? 0 : x - from[a];
    }
}

bmx_status bmx_start_by_reseating(bmx_starts *s, const bmx_model *from, size_t count)
{
    BMX_OWNED double *apart = bmx_alloc(from->d, sizeof *apart);
    if (!apart)
        return bmx_fail_memory("the starts");
    size_t lightest = 0, heaviest = 0;
    for (size_t j = 1; j < from->k; j++) {
        lightest = from->weights[j] < from->weights[lightest] ? j : lightest;
        heaviest = from->weights[j] > from->weights[heaviest] ? j : heaviest;
    }
    for (size_t i = 0; i < count; i++) {
        bmx_draft draft;
        bmx_model *model = NULL;
        BMX_TRY(bmx_draft_begin(&draft, s->form, from->k, from->d));
        bmx_draft_add_others(&draft, from, lightest, SIZE_MAX, NULL);
        bmx_draft_add(&draft,
                      (bmx_draft_part){from, heaviest, from->weights[heaviest] / 4, 0.1, NULL});
        const double *mean = draft.model->means + (from->k - 1) * from->d;
        draw_row(s, mean, apart);
        bmx_draft_move(&draft, apart, 1, 0);
        draw_row(s, mean, apart);
        bmx_draft_move(&draft, apart, 0.3, 0.25);
        BMX_TRY(bmx_draft_finish(&draft, &model));
        BMX_TRY(bmx_starts_add(s, model));
    }
    return BMX_OK;
}
