/* The screened route: bound every component, score each row's likeliest exactly, and then score
 * only the components whose bounds come within their floors of it. */
#ifndef BMX_VECTOR_SCREENED_H
#define BMX_VECTOR_SCREENED_H

#include "backend/cpu/vector/bounds.h"
#include "backend/cpu/vector/far.h"
#include "backend/cpu/vector/lists.h"
#include "backend/cpu/vector/rows.h"
#include "backend/cpu/vector/score_rows.h"

/* A row whose best score is lower may have overflowed. */
static const real LOWEST_SCORE = (real)-1e36;

/* Gives the entries of list j that are new their log joint densities. */
static void score_list(const plan *p, const worker *w, size_t j)
{
    const size_t begin = w->list_scored[j], end = w->list_sizes[j];
    uint16_t *rows = list_rows(p, w, j);
    real *values = list_values(p, w, j);
    const int32_t component = (int32_t)j;
    size_t i = begin;
    if (p->form == FORM_MATRIX) {
        memset(rows + end, 0, TILE * sizeof *rows);
        for (; i < end; i += TILE) {
            rows_to_tile(p, w->rows, rows + i, packed_array(p, j, PACKED_MEAN), w->spare);
            score_centred(p, j, w->spare, 1, p->d, values + i);
        }
    }
    for (; i + ROW_BLOCK <= end; i += ROW_BLOCK)
        score_staged(p, w, rows + i, &component, 0, ROW_BLOCK, values + i);
    for (; i < end; i++)
        score_staged(p, w, rows + i, &component, 0, 1, values + i);
    const real constant = p->constants[j];
    for (i = begin; i < end; i++)
        values[i] = constant - values[i] / 2;
    w->list_scored[j] = (uint32_t)end;
}

/* Drops the new entries of list j that a threshold has passed since they were listed. */
static void prune_list(const plan *p, const worker *w, size_t j)
{
    uint16_t *rows = list_rows(p, w, j);
    const float *bounds = w->bounds + j * TILE;
    size_t kept = w->list_scored[j];
    for (size_t i = kept, size = w->list_sizes[j]; i < size; i++) {
        const size_t row = rows[kept] = rows[i];
        kept += !(bounds[(row - row % TILE) * p->k + row % TILE] < w->thresholds[row]);
    }
    w->list_sizes[j] = (uint32_t)kept;
}

/* What a bound must reach on a row that has this score. The lowest is above -INFINITY, which marks
 * a component as listed already. */
INLINE float raise_threshold(float threshold, real score)
{
    const float lowered = (float)score - fabsf((float)score) * 1e-5f;
    return lowered > threshold ? lowered : threshold;
}

static void score_and_raise(const plan *p, const worker *w, size_t j)
{
    const size_t begin = w->list_scored[j], end = w->list_sizes[j];
    const uint16_t *rows = list_rows(p, w, j);
    if (begin < end)
        score_list(p, w, j);
    for (size_t i = begin; i < end; i++)
        w->thresholds[rows[i]] = raise_threshold(w->thresholds[rows[i]], list_values(p, w, j)[i]);
}

/* Bounds the tile from the chunk's row `at`, and leaves each row's guess in worker.labels. */
static void guess_tile(const plan *p, const worker *w, size_t at, float *bounds)
{
    load_tile(p, w, at, 0);
    if (w->whitened)
        tile_to_rows(w->shifted, p->d, p->width, w->whitened + at * p->width);
    bound_tile(p, w, at, bounds, w->labels + at);
    for (size_t i = 0; i < TILE; i++) {
        bounds[(size_t)w->labels[at + i] * TILE + i] = -INFINITY;
        w->thresholds[at + i] = -FLT_MAX;
    }
}

static void list_candidates(const plan *p, const worker *w, size_t at, const float *bounds)
{
    const uint64_t present = UINT64_MAX >> (64 - bmx_min(TILE, w->n - at));
    uint32_t *active = w->active;
    uint64_t *masks = w->masks;
    fvec thresholds[FLOAT_VECTORS];
    UNROLL
    for (size_t v = 0; v < FLOAT_VECTORS; v++)
        thresholds[v] = f_load(w->thresholds + at + v * FLOAT_LANES);
    size_t n_active = 0;
    for (size_t j = 0, k = p->k; j < k; j++, bounds += TILE) {
        uint64_t bits = 0;
        UNROLL
        for (size_t v = 0; v < FLOAT_VECTORS; v++)
            bits |= (uint64_t)f_not_below(f_load(bounds + v * FLOAT_LANES), thresholds[v])
                    << v * FLOAT_LANES;
        active[n_active] = (uint32_t)j;
        masks[n_active] = bits & present;
        n_active += (bits & present) != 0;
    }
    for (size_t i = 0; i < n_active; i++) {
        const size_t j = active[i];
        w->list_sizes[j] +=
            (uint32_t)write_places(list_rows(p, w, j) + w->list_sizes[j], at, masks[i], TILE);
    }
}

/* A triangular factor is applied to whole tiles, so the chunk's guesses are scored together. */
static void list_by_columns(const plan *p, const worker *w)
{
    for (size_t at = 0; at < w->n; at += TILE)
        guess_tile(p, w, at, w->bounds + at * p->k);
    for (size_t row = 0; row < w->n; row++)
        list_add(p, w, (size_t)w->labels[row], row, 0);
    for (size_t j = 0; j < p->k; j++)
        score_and_raise(p, w, j);
    for (size_t at = 0; at < w->n; at += TILE)
        list_candidates(p, w, at, w->bounds + at * p->k);
}

/* Here guesses are scored as they come, so a tile's bounds are used while they are in cache. */
static void list_by_products(const plan *p, const worker *w)
{
    for (size_t at = 0; at < w->n; at += TILE) {
        guess_tile(p, w, at, w->bounds);
        for (size_t row = at; row < at + TILE; row += ROW_BLOCK) {
            uint16_t rows[ROW_BLOCK];
            for (size_t r = 0; r < ROW_BLOCK; r++)
                rows[r] = (uint16_t)(row + r);
            score_staged(p, w, rows, w->labels + row, 1, ROW_BLOCK, w->best + row);
        }
        for (size_t row = at; row < at + TILE; row++) {
            w->best[row] = p->constants[w->labels[row]] - w->best[row] / 2;
            w->thresholds[row] = raise_threshold(w->thresholds[row], w->best[row]);
        }
        list_candidates(p, w, at, w->bounds);
    }
}

/* Lists the components that could matter to each row. Returns how many rows' guesses are scored
 * already, and wait in worker.labels and worker.best instead. */
static size_t screen_chunk(const plan *p, const worker *w)
{
    memset(w->list_scored, 0, p->k * sizeof *w->list_scored);
    (p->form == FORM_MATRIX ? list_by_columns : list_by_products)(p, w);
    return p->form == FORM_MATRIX ? 0 : w->n;
}

/* A triangular factor costs enough to make it worth pruning by each better score that turns up. */
static void score_candidates(const plan *p, const worker *w, size_t n_unlisted)
{
    for (size_t j = 0; j < p->k; j++) {
        if (p->form == FORM_MATRIX) {
            prune_list(p, w, j);
            score_and_raise(p, w, j);
        } else if (w->list_sizes[j]) {
            score_list(p, w, j);
        }
    }
    for (size_t row = 0; row < n_unlisted; row++)
        list_add(p, w, (size_t)w->labels[row], row, w->best[row]);
}

static void find_listed_best(const plan *p, const worker *w)
{
    real *best = w->best;
    for (size_t row = 0; row < bmx_round_up(w->n, TILE); row++)
        best[row] = -INFINITY;
    for (size_t j = 0; j < p->k; j++) {
        const uint16_t *rows = list_rows(p, w, j);
        const real *values = list_values(p, w, j);
        for (size_t i = 0, size = w->list_sizes[j]; i < size; i++)
            best[rows[i]] = values[i] > best[rows[i]] ? values[i] : best[rows[i]];
    }
}

/* As refine_tiles(), for the lists. */
static bool refine_lists(const plan *p, const worker *w)
{
    bool refined = false;
    for (size_t r = 0; r < p->n_risky; r++) {
        const size_t j = p->risky[r];
        const uint16_t *rows = list_rows(p, w, j);
        const real lowest = p->constants[j] - p->trusted[j] / 2;
        real *values = list_values(p, w, j), *places[REFINED_ROWS];
        refinement waiting = {j, 0, p->constants[j], (real)-0.5, places};
        for (size_t i = 0; i < w->list_sizes[j]; i++) {
            if (values[i] > w->best[rows[i]] - RISKY_GAP && values[i] < lowest) {
                refine_later(p, w, &waiting, w->rows + rows[i] * p->width, values + i);
                refined = true;
            }
        }
        if (waiting.count)
            finish_refining(p, w, &waiting);
    }
    return refined;
}

/* Sets the base of each far row that has rivals to -INFINITY, and says whether there are any. */
static bool find_far_listed(const plan *p, const worker *w)
{
    int any = 0;
    for (size_t row = 0; row < w->n; row++)
        any |= w->best[row] < p->far_score;
    if (!any)
        return false;
    /* Until the end, a base is the best component's squared distance. */
    real *rivals = w->totals;
    float *with_few_rows = w->thresholds;
    for (size_t row = 0; row < w->n; row++)
        w->bases[row] = rivals[row] = with_few_rows[row] = 0;
    for (size_t j = 0; j < p->k; j++) {
        const real *values = list_values(p, w, j);
        for (size_t i = 0, size = w->list_sizes[j]; i < size; i++) {
            const size_t row = list_rows(p, w, j)[i];
            if (values[i] == w->best[row])
                w->bases[row] = 2 * (p->constants[j] - values[i]);
            if (values[i] >= lowest_rival(w->best[row]) + rival_gap(p, j)) {
                rivals[row]++;
                with_few_rows[row] += (float)p->has_few_rows[j];
            }
        }
    }
    any = 0;
    for (size_t row = 0; row < w->n; row++) {
        const bool far = w->best[row] > LOWEST_SCORE &&
                         needs_rescoring(p, (real)w->bases[row], rivals[row], with_few_rows[row]);
        w->bases[row] = far ? -INFINITY : NAN;
        any |= far;
    }
    return any;
}

/* Raises each far row's base to its best score in float64, or else takes it off the row's scores.
 */
static void rescore_listed(const plan *p, const worker *w, bool subtracts)
{
    const bmx_mixture *m = p->task->mixture;
    for (size_t j = 0; j < p->k; j++) {
        real *values = list_values(p, w, j);
        for (size_t i = 0; i < w->list_sizes[j]; i++) {
            const size_t row = list_rows(p, w, j)[i];
            if (isnan(w->bases[row]))
                continue;
            const double score = values[i] >= lowest_rival(w->best[row]) + rival_gap(p, j)
                                     ? m->log_weights[j] + m->log_norms[j] - p->level -
                                           refine_distance(p, w, j, w->rows + row * p->width) / 2
                                     : values[i];
            if (subtracts)
                values[i] = (real)(score - w->bases[row]);
            else
                w->bases[row] = fmax(w->bases[row], score);
        }
    }
}

/* A row that the reference must do gets the label -1, even if labels are not wanted. */
static void label_rows(const plan *p, const worker *w, bool has_far)
{
    const bool wanted = p->task->pass->hard || p->task->outputs->labels;
    for (size_t j = p->k; wanted && j-- > 0;)
        for (size_t i = 0; i < w->list_sizes[j]; i++)
            if (list_values(p, w, j)[i] == w->best[list_rows(p, w, j)[i]])
                w->labels[list_rows(p, w, j)[i]] = (int32_t)j;
    for (size_t row = 0; row < w->n; row++)
        w->labels[row] = w->best[row] > LOWEST_SCORE ? w->labels[row] : -1;
    for (size_t row = 0; level_cancels(p, -p->level) && row < w->n; row++)
        if (level_cancels(p, has_far && !isnan(w->bases[row]) ? (real)w->bases[row] : w->best[row]))
            w->labels[row] = -1;
}

/* Turns the listed scores into exp(score - best), and sums those for each row. */
static void exponentiate_lists(const plan *p, const worker *w)
{
    const real *best = w->best;
    real *totals = w->totals;
    for (size_t row = 0; row < bmx_round_up(w->n, TILE); row++)
        totals[row] = row < w->n ? 0 : 1;
    for (size_t j = 0; j < p->k; j++) {
        const uint16_t *rows = list_rows(p, w, j);
        real *values = list_values(p, w, j);
        const size_t size = w->list_sizes[j];
        if (size == 0)
            continue;
        for (size_t i = 0; i < size; i++)
            values[i] -= best[rows[i]];
        v_store(values + size, v_set(0));
        for (size_t i = 0; i < size; i += LANES)
            v_store(values + i, v_exp(v_load(values + i)));
        for (size_t i = 0; i < size; i++)
            totals[rows[i]] += values[i];
    }
}

/* Makes the values responsibilities, and drops those below their floors and of doubtful rows. */
static void normalise_lists(const plan *p, const worker *w)
{
    real *inverses = w->totals;
    const real *weights = w->weights;
    for (size_t row = 0; row < w->n; row++)
        inverses[row] = w->labels[row] < 0 ? 0 : 1 / inverses[row];
    for (size_t j = 0; j < p->k; j++) {
        uint16_t *rows = list_rows(p, w, j);
        real *values = list_values(p, w, j);
        const real floor = p->floors[j];
        size_t kept = 0;
        for (size_t i = 0, size = w->list_sizes[j]; i < size; i++) {
            const uint16_t row = rows[i];
            const real resp = values[i] * inverses[row];
            rows[kept] = row;
            values[kept] = resp * weights[row];
            kept += resp >= floor;
        }
        w->list_sizes[j] = (uint32_t)kept;
    }
}

/* Raises a row's density by the noise's, and takes the noise's share off its weight. */
static void share_with_noise(const plan *p, const worker *w, size_t row)
{
    const double log_total = log(w->totals[row]), own = w->best[row] + log_total;
    const double density = fmax(own, p->noise) + log1p(exp(-fabs(own - p->noise)));
    w->best[row] = (real)(density - log_total);
    if (p->task->sums)
        w->weights[row] *= own - density > log(BMX_LOWEST_FLOOR) ? (real)exp(own - density) : 0;
}

static void list_labels(const plan *p, const worker *w)
{
    memset(w->list_sizes, 0, p->k * sizeof *w->list_sizes);
    for (size_t row = 0; row < w->n; row++)
        if (w->labels[row] >= 0)
            list_add(p, w, (size_t)w->labels[row], row, w->weights[row]);
}

static void run_screened(const plan *p, worker *w)
{
    const bmx_task *task = p->task;
    score_candidates(p, w, screen_chunk(p, w));
    find_listed_best(p, w);
    if (refine_lists(p, w))
        find_listed_best(p, w);
    const bool has_far = IS_FLOAT32 && find_far_listed(p, w);
    if (has_far) {
        rescore_listed(p, w, false);
        rescore_listed(p, w, true);
        find_listed_best(p, w);
    }
    label_rows(p, w, has_far);
    for (size_t row = 0; task->outputs->labels && row < w->n; row++) {
        const double base = has_far && !isnan(w->bases[row]) ? w->bases[row] : 0;
        task->outputs->labels[w->begin + row] =
            w->best[row] + base < p->noise ? -1 : w->labels[row];
    }
    if (task->wants_likelihood || task->outputs->log_density) {
        exponentiate_lists(p, w);
        for (size_t row = 0; has_far && row < w->n; row++)
            w->best[row] += isnan(w->bases[row]) ? 0 : (real)w->bases[row];
        for (size_t row = 0; task->mixture->log_sides && row < w->n; row++)
            if (w->labels[row] >= 0)
                share_with_noise(p, w, row);
        for (size_t row = 0; row < w->n; row++) {
            w->best[row] = w->labels[row] < 0 ? -p->level : w->best[row];
            w->totals[row] = w->labels[row] < 0 ? 1 : w->totals[row];
        }
        for (size_t at = 0; at < w->n; at += TILE)
            finish_densities(p, w, at, bmx_min(TILE, w->n - at), w->best + at, w->totals + at);
    }
    if (task->sums)
        (task->pass->hard ? list_labels : normalise_lists)(p, w);
    for (size_t row = 0; row < w->n; row++) {
        if (w->labels[row] >= 0)
            continue;
        rescue_row(p, w, row, false);
        for (size_t j = 0; task->sums && j < p->k; j++)
            if (exact_resp(p, w, j) > 0)
                list_add(p, w, j, row, exact_resp(p, w, j) * w->weights[row]);
    }
}

#endif
