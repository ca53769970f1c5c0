/* Sums over each component's list of rows and responsibilities, with columns in the lanes.
 *
 * A component's partial sums are its count (padded to `width`), its first moments, and then its
 * second moments, unless those are pooled. */
#ifndef BMX_VECTOR_SUM_LISTS_H
#define BMX_VECTOR_SUM_LISTS_H

#include "backend/cpu/vector/lists.h"

enum { MOMENT_VECTORS = SIMD_REGISTERS / 4, OUTER_VECTORS = 3 };

/* A batch of diagonal sums has this many bytes of rows, or else this many rows. */
enum { BATCH_BYTES = 128 << 10, LEAST_BATCH = 16 };

/* What is made beside the first moments. They are taken of e = centre - x and then negated, since
 * in that order x is read by the instruction that subtracts it. */
typedef enum {
    WITH_SQUARES,  /* the diagonal second moments */
    WITH_BATCH,    /* e and r e, for outer products */
    WITH_RESIDUALS /* each row's sum of r (x - centre) over its components */
} moment_extra;

typedef struct {
    const uint16_t *rows;
    const real *resps;
    size_t n, d;
    bool fresh; /* the sums are set, not added to */
    const real *centre;
    real *first; /* followed by the second moments */
    /* The plan's and the worker's, copied so that no store can be taken to change them. */
    size_t width;
    const real *values;
    real *centred, *weighted, *residuals;
} listed_batch;

/* Adds the batch's entry i to the sums of `count` vectors of columns from `a`. */
INLINE void add_entry(const listed_batch *batch, size_t i, size_t a, size_t count,
                      moment_extra extra, const vec *centre, vec *first, vec *second)
{
    const size_t at = batch->rows[i] * batch->width + a;
    const real *row = batch->values + at;
    const vec resp = v_set(batch->resps[i]);
    UNROLL
    for (size_t v = 0; v < count; v++) {
        const vec e = centre[v] - v_load(row + v * LANES), re = resp * e;
        first[v] += re;
        if (extra == WITH_SQUARES) {
            second[v] = v_fma(re, e, second[v]);
        } else if (extra == WITH_BATCH) {
            v_store(batch->centred + i * batch->width + a + v * LANES, e);
            v_store(batch->weighted + i * batch->width + a + v * LANES, re);
        } else {
            real *residual = batch->residuals + at + v * LANES;
            v_store(residual, v_load(residual) - re);
        }
    }
}

/* Columns from `a`, in `count` vectors. Few of them keep several sums each, or every addition would
 * wait for the one before. */
INLINE void add_columns(const listed_batch *batch, size_t a, size_t count, moment_extra extra)
{
    const size_t width = batch->width, n = batch->n, ways = count < 4 ? 4 / count : 1;
    vec centre[MOMENT_VECTORS], first[MOMENT_VECTORS] = {0}, second[MOMENT_VECTORS] = {0};
    UNROLL
    for (size_t v = 0; v < count; v++)
        centre[v] = v_load(batch->centre + a + v * LANES);
    size_t i = 0;
    for (; i + ways <= n; i += ways) {
        UNROLL
        for (size_t way = 0; way < ways; way++)
            add_entry(batch, i + way, a, count, extra, centre, first + way * count,
                      second + way * count);
    }
    for (; i < n; i++)
        add_entry(batch, i, a, count, extra, centre, first, second);
    UNROLL
    for (size_t v = count; v < ways * count; v++) {
        first[v % count] += first[v];
        second[v % count] += second[v];
    }
    UNROLL
    for (size_t v = 0; v < count; v++) {
        real *sum = batch->first + a + v * LANES;
        v_store(sum, (batch->fresh ? v_set(0) : v_load(sum)) - first[v]);
        if (extra == WITH_SQUARES)
            v_store(sum + width, (batch->fresh ? v_set(0) : v_load(sum + width)) + second[v]);
    }
}

INLINE void add_batch(listed_batch batch, moment_extra extra)
{
    size_t a = 0;
    for (; a + (MOMENT_VECTORS - 1) * LANES < batch.d; a += MOMENT_VECTORS * LANES)
        add_columns(&batch, a, MOMENT_VECTORS, extra);
    for (; MOMENT_VECTORS > 4 && a + 3 * LANES < batch.d; a += 4 * LANES)
        add_columns(&batch, a, 4, extra);
    for (; a + LANES < batch.d; a += 2 * LANES)
        add_columns(&batch, a, 2, extra);
    if (a < batch.d)
        add_columns(&batch, a, 1, extra);
}

/* OUTER_BLOCK rows, and `count` vectors of columns, of the sum of left[i] right[i]'. */
INLINE void add_outer_block(const real *left, const real *right, size_t n, size_t width,
                            size_t count, real *out)
{
    vec sums[OUTER_BLOCK][OUTER_VECTORS] = {0};
    for (size_t i = 0; i < n; i++, left += width, right += width) {
        UNROLL
        for (size_t r = 0; r < OUTER_BLOCK; r++) {
            UNROLL
            for (size_t v = 0; v < count; v++)
                sums[r][v] = v_fma(v_set(left[r]), v_load(right + v * LANES), sums[r][v]);
        }
    }
    UNROLL
    for (size_t r = 0; r < OUTER_BLOCK; r++) {
        UNROLL
        for (size_t v = 0; v < count; v++)
            v_store(out + r * width + v * LANES, v_load(out + r * width + v * LANES) + sums[r][v]);
    }
}

/* Adds the lower triangle, and a little above it, of the sum of left[i] right[i]'. */
static void add_outer_products(const plan *p, const real *left, const real *right, size_t n,
                               real *out)
{
    const size_t width = p->width;
    for (size_t a = 0; a < p->d; a += OUTER_BLOCK) {
        size_t b = 0, rest = bmx_ceil_div(bmx_min(a + OUTER_BLOCK, p->d), LANES);
        for (; rest > 4 || rest == 3; rest -= 3, b += 3 * LANES)
            add_outer_block(left + a, right + b, n, width, 3, out + a * width + b);
        for (; rest >= 2; rest -= 2, b += 2 * LANES)
            add_outer_block(left + a, right + b, n, width, 2, out + a * width + b);
        if (rest)
            add_outer_block(left + a, right + b, n, width, 1, out + a * width + b);
    }
}

INLINE real sum_values(const real *values, size_t n)
{
    vec sum = v_set(0);
    size_t i = 0;
    for (; i + LANES <= n; i += LANES)
        sum += v_load(values + i);
    return v_sum(sum + v_load_part(values + i, n - i));
}

/* Zeroes what add_outer_products() adds to. */
static void clear_triangle(const plan *p, real *out)
{
    for (size_t a = 0; a < bmx_round_up(p->d, OUTER_BLOCK); a++)
        memset(out + a * p->width, 0, bmx_round_up(a + 1, COLUMN_UNIT) * sizeof *out);
}

/* Takes `count` entries of list j from `at`. The batch from 0 starts the partial sums afresh. */
static void sum_batch(const plan *p, const worker *w, size_t j, size_t at, size_t count,
                      real *partial)
{
    const bmx_covariance shape = p->task->sums->covariance;
    const listed_batch batch = {.rows = list_rows(p, w, j) + at,
                                .resps = list_values(p, w, j) + at,
                                .n = count,
                                .d = p->d,
                                .fresh = at == 0,
                                .centre = p->centres + j * p->width,
                                .first = partial + p->width,
                                .width = p->width,
                                .values = w->rows,
                                .centred = w->batch,
                                .weighted = w->weighted,
                                .residuals = w->residuals};
    partial[0] = (batch.fresh ? 0 : partial[0]) + sum_values(batch.resps, count);
    if (batch.fresh && shape == BMX_FULL)
        clear_triangle(p, partial + 2 * p->width);
    if (!bmx_is_matrix(shape)) {
        add_batch(batch, WITH_SQUARES);
    } else if (w->residuals) {
        add_batch(batch, WITH_RESIDUALS);
    } else {
        add_batch(batch, WITH_BATCH);
        add_outer_products(p, w->weighted, w->batch, count,
                           w->pooled ? w->pooled : partial + 2 * p->width);
    }
}

/* The components take turns, a batch each, so that rows which they share are still in cache. */
static void sum_part(const plan *p, const worker *w, size_t begin, size_t end)
{
    const size_t fitting = bmx_max(BATCH_BYTES / sizeof(real) / p->width, LEAST_BATCH);
    const size_t step =
        bmx_is_matrix(p->task->sums->covariance) ? BATCH : bmx_min(fitting, 2 * BATCH);
    for (size_t at = 0, longest = 1; at < longest; at += step) {
        for (size_t j = begin; j < end; j++) {
            const size_t size = w->list_sizes[j];
            if (at < size)
                sum_batch(p, w, j, at, bmx_min(step, size - at),
                          w->partials + (j - begin) * p->partial_size);
            longest = bmx_max(longest, size);
        }
    }
}

INLINE void add_to_totals(double *restrict total, const real *partial, size_t count)
{
    for (size_t i = 0; i < count; i++)
        total[i] += partial[i];
}

static void deposit_triangle(const plan *p, double *total, const real *partial)
{
    for (size_t a = 0; a < p->d; a++)
        add_to_totals(total + a * p->d, partial + a * p->width, a + 1);
}

static void deposit_component(const plan *p, size_t j, const real *partial)
{
    const bmx_sums *sums = p->task->sums;
    sums->counts[j] += partial[0];
    add_to_totals(sums->first + j * p->d, partial + p->width, p->d);
    if (sums->covariance == BMX_FULL)
        deposit_triangle(p, bmx_second(sums, j), partial + 2 * p->width);
    else if (sums->covariance != BMX_TIED)
        add_to_totals(bmx_second(sums, j), partial + 2 * p->width, p->d);
}

static void deposit_list(const plan *p, const worker *w, size_t j)
{
    const bmx_sums *sums = p->task->sums;
    const size_t d = p->d;
    const double *restrict centre = sums->centres + j * d;
    double *restrict first = sums->first + j * d, *restrict second = bmx_second(sums, j);
    for (size_t i = 0; i < w->list_sizes[j]; i++) {
        const real *restrict row = w->rows + list_rows(p, w, j)[i] * p->width;
        const double resp = list_values(p, w, j)[i];
        sums->counts[j] += resp;
        for (size_t a = 0; a < d; a++) {
            const double e = row[a] - centre[a];
            first[a] += resp * e;
            second[a] += resp * e * e;
        }
    }
}

/* Pooled second moments need one outer product for each row, not for each of its components:
 *
 *     sum r e e' = sum over rows of (sum r e) (x - origin)' - sum over components of
 *                  (sum r e) (centre - origin)'
 *
 * This adds the first term, and subtract_centres() the second. Both are sums of residuals, so
 * little cancels. */
static void add_residuals(const plan *p, const worker *w)
{
    const size_t width = p->width;
    for (size_t at = 0; at < w->n; at += BATCH) {
        const size_t n = bmx_min(BATCH, w->n - at);
        for (size_t i = 0; i < n; i++)
            for (size_t a = 0; a < p->d; a += LANES)
                v_store(w->batch + i * width + a,
                        v_load(w->rows + (at + i) * width + a) - v_load(p->origin + a));
        add_outer_products(p, w->residuals + at * width, w->batch, n, w->pooled);
    }
}

static void subtract_centres(const plan *p)
{
    const bmx_sums *sums = p->task->sums;
    const size_t d = p->d;
    for (size_t j = 0; j < p->k; j++)
        for (size_t a = 0; a < d; a++)
            for (size_t b = 0; b <= a; b++)
                sums->second[a * d + b] -=
                    sums->first[j * d + a] * (sums->centres[j * d + b] - p->exact_origin[b]);
}

/* Goes through the components in parts small enough for the cache, each with its own turn. */
static void sum_lists(const plan *p, const worker *w, size_t chunk)
{
    if (w->pooled)
        clear_triangle(p, w->pooled);
    if (w->residuals)
        memset(w->residuals, 0, w->n * p->width * sizeof(real));
    const bool sparse = bmx_sums_are_sparse(p->task->sums->covariance, p->k);
    size_t part = 0;
    for (size_t begin = 0; begin < p->k; begin += p->part_components, part++) {
        const size_t end = bmx_min(begin + p->part_components, p->k);
        if (!sparse)
            sum_part(p, w, begin, end);
        bmx_await_turn(p->task, part, chunk);
        for (size_t j = begin; j < end; j++) {
            if (sparse)
                deposit_list(p, w, j);
            else if (w->list_sizes[j])
                deposit_component(p, j, w->partials + (j - begin) * p->partial_size);
        }
        bmx_end_turn(p->task, part, chunk);
    }
    if (!w->pooled)
        return;
    if (w->residuals)
        add_residuals(p, w);
    bmx_await_turn(p->task, part, chunk);
    deposit_triangle(p, p->task->sums->second, w->pooled);
    bmx_end_turn(p->task, part, chunk);
}

#endif
