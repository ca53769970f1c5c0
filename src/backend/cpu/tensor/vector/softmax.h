/* Softmax and its relatives on a tile: find the peaks, add up the terms, write the results. */
#ifndef BMX_CPU_TENSOR_VECTOR_SOFTMAX_H
#define BMX_CPU_TENSOR_VECTOR_SOFTMAX_H

#include "backend/cpu/tensor/kernels.h"
#include "backend/cpu/tensor/vector/terms.h"

enum { STRIDE = BATCH * LANES };

/* A value for each group of the tile. */
typedef real per_group[BMX_TILE_GROUPS] __attribute__((aligned(sizeof(vec))));

typedef struct {
    size_t n;
    per_group peaks, shifts, rounders, lowests; /* their scalings */
    per_group sums, ties;
    per_group factors; /* the reciprocals of the sums, or their logarithms */
} groups;

INLINE real *line_of(bmx_grid grid, size_t line)
{
    return (real *)bmx_grid_line(grid, line, sizeof(real));
}

/* Group `at` in every lane or, across groups, one in each lane from there. */
INLINE vec pick(const real *values, size_t at, bool across)
{
    return across ? v_load(values + at) : v_set(values[at]);
}

INLINE scaling scaling_at(const groups *g, size_t at, bool across)
{
    return (scaling){pick(g->peaks, at, across), pick(g->shifts, at, across),
                     pick(g->rounders, at, across), pick(g->lowests, at, across)};
}

/* Fewer values than a vector holds, and then -infinity. */
INLINE vec load_rest(const real *from, size_t count)
{
    static const real places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return v_select(v_load(places) < (real)(int)count, v_load_part(from, count), v_set(-INFINITY));
}

/* Memory is kept busy with the next tile while this one's exponentials are taken. */
INLINE void fetch_ahead(const bmx_grid ahead[2], size_t line, size_t i)
{
    UNROLL
    for (size_t at = 0; at < STRIDE; at += BMX_CACHE_LINE / sizeof(real)) {
        UNROLL
        for (int o = 0; o < 2; o++)
            __builtin_prefetch(ahead[o].start + (int64_t)line * ahead[o].pitch +
                                   (int64_t)(i + at) * ahead[o].step,
                               0, 2);
    }
}

static void find_peaks_along(bmx_tile t, groups *g)
{
    v_store(g->peaks + (g->n - 1) / LANES * LANES, v_set(0));
    for (size_t line = 0; line < t.lines; line++) {
        const real *x = line_of(t.from, line);
        vec peaks[BATCH];
        EACH_VECTOR (b, BATCH)
            peaks[b] = v_set(-INFINITY);
        size_t i = 0;
        for (; i + STRIDE <= t.length; i += STRIDE)
            EACH_VECTOR (b, BATCH)
                peaks[b] = v_max(peaks[b], v_load(x + i + b * LANES));
        vec peak = v_max(v_max(peaks[0], peaks[1]), v_max(peaks[2], peaks[3]));
        for (; i + LANES <= t.length; i += LANES)
            peak = v_max(peak, v_load(x + i));
        if (i < t.length)
            peak = v_max(peak, load_rest(x + i, t.length - i));
        UNROLL
        for (int width = LANES / 2; width > 0; width /= 2)
            peak = v_max(peak, v_fold(peak, width));
        g->peaks[line] = peak[0];
    }
}

static void find_peaks_across(bmx_tile t, groups *g)
{
    for (size_t line = 0; line < t.lines; line += BATCH) {
        const real *x[BATCH];
        EACH_VECTOR (b, BATCH)
            x[b] = line_of(t.from, bmx_min(line + b, t.lines - 1));
        const real *so_far = line ? g->peaks : x[0];
        for (size_t i = 0; i < t.length; i += LANES) {
            vec peak = v_load(so_far + i);
            EACH_VECTOR (b, BATCH)
                peak = v_max(peak, v_load(x[b] + i));
            v_store(g->peaks + i, peak);
        }
    }
}

static void set_scalings(groups *g)
{
    for (size_t i = 0; i < g->n; i += LANES) {
        const scaling f = scaling_for(v_load(g->peaks + i));
        v_store(g->shifts + i, f.shift);
        v_store(g->rounders + i, f.rounder);
        v_store(g->lowests + i, f.lowest);
        v_store(g->sums + i, v_set(1));
        v_store(g->ties + i, v_set(1));
    }
}

/* Here and below, `keep` is as in tally_terms(). */
INLINE void add_terms_along(bmx_tile t, groups *g, bool keep)
{
    for (size_t line = 0; line < t.lines; line++) {
        const real *x = line_of(t.from, line);
        real *y = line_of(keep ? t.to : t.from, line);
        const scaling f = scaling_at(g, line, false);
        tally total = {0};
        size_t i = 0;
        for (; i + STRIDE <= t.length; i += STRIDE) {
            fetch_ahead(t.ahead, line, i);
            tally_terms(&total, BATCH, x + i, y + i, LANES, f, keep);
        }
        if (i < t.length)
            fetch_ahead(t.ahead, line, i);
        for (; i + LANES <= t.length; i += LANES)
            tally_terms(&total, 1, x + i, y + i, 0, f, keep);
        if (i < t.length) {
            real rest[LANES];
            v_store(rest, load_rest(x + i, t.length - i));
            tally_terms(&total, 1, rest, rest, 0, f, keep);
            if (keep)
                v_store_part(y + i, v_load(rest), t.length - i);
        }
        g->sums[line] = tally_total(&total);
        if (!keep)
            g->ties[line] = v_sum(v_from_small(total.ties));
    }
}

INLINE void add_lines(bmx_tile t, const groups *g, size_t line, size_t count, tally *totals,
                      bool keep)
{
    real *x = line_of(t.from, line);
    for (size_t v = 0, i = 0; i < t.length; v++, i += LANES) {
        tally total = totals[v];
        if (count == BATCH || v % BATCH == 0)
            fetch_ahead(t.ahead, line + v % BATCH, v / BATCH * STRIDE);
        tally_terms(&total, count, x + i, x + i, t.from.pitch, scaling_at(g, i, true), keep);
        totals[v] = total;
    }
}

INLINE void add_terms_across(bmx_tile t, groups *g, bool keep)
{
    tally totals[BMX_TILE_GROUPS / LANES];
    const size_t vectors = bmx_ceil_div(g->n, LANES);
    memset(totals, 0, vectors * sizeof *totals);
    size_t line = 0;
    for (; line + BATCH <= t.lines; line += BATCH)
        add_lines(t, g, line, BATCH, totals, keep);
    for (; line < t.lines; line++)
        add_lines(t, g, line, 1, totals, keep);
    for (size_t v = 0; v < vectors; v++) {
        v_store(g->sums + v * LANES, totals[v].sum - totals[v].surplus);
        v_store(g->ties + v * LANES, v_from_small(totals[v].ties));
    }
}

/* How results come from the tile's input, or from the terms that were kept. */
typedef enum { FROM_TERMS, TERMS_AGAIN, LOGARITHMS } ending;

/* What the results of a vector's groups depend on. */
typedef struct {
    scaling scaling;
    vec sum, factor;
} divisor;

INLINE divisor divisor_at(const groups *g, size_t at, bool across)
{
    return (divisor){scaling_at(g, at, across), pick(g->sums, at, across),
                     pick(g->factors, at, across)};
}

/* Writes the results of vectors that lie `x_step` and `y_step` apart. */
INLINE void write_vectors(size_t count, const real *x, int64_t x_step, real *y, int64_t y_step,
                          divisor d, ending how)
{
    vec values[BATCH];
    EACH_VECTOR (v, count)
        values[v] = v_load(x + (int64_t)v * x_step);
    if (how == TERMS_AGAIN)
        to_terms(count, values, d.scaling);
    EACH_VECTOR (v, count)
        v_store(y + (int64_t)v * y_step, how == LOGARITHMS ? (values[v] - d.scaling.peak) - d.factor
                                                           : divide(values[v], d.sum, d.factor));
}

INLINE void write_along(bmx_tile t, const groups *g, ending how)
{
    for (size_t line = 0; line < t.lines; line++) {
        const real *x = line_of(how == FROM_TERMS ? t.to : t.from, line);
        real *y = line_of(t.to, line);
        const divisor d = divisor_at(g, line, false);
        size_t i = 0;
        for (; i + STRIDE <= t.length; i += STRIDE) {
            if (how != FROM_TERMS && t.stage == BMX_FINISH)
                fetch_ahead(t.ahead, line, i);
            write_vectors(BATCH, x + i, LANES, y + i, LANES, d, how);
        }
        for (; i + LANES <= t.length; i += LANES)
            write_vectors(1, x + i, 0, y + i, 0, d, how);
        if (i < t.length) {
            real rest[LANES];
            v_store(rest, v_load_part(x + i, t.length - i));
            write_vectors(1, rest, 0, rest, 0, d, how);
            v_store_part(y + i, v_load(rest), t.length - i);
        }
    }
}

INLINE void write_lines(bmx_tile t, const groups *g, size_t line, size_t count, ending how)
{
    const real *x = line_of(t.from, line);
    real *y = line_of(t.to, line);
    for (size_t v = 0, i = 0; i < t.length; v++, i += LANES) {
        if (how != FROM_TERMS && t.stage == BMX_FINISH && count == BATCH)
            fetch_ahead(t.ahead, line + v % BATCH, v / BATCH * STRIDE);
        write_vectors(count, x + i, t.from.pitch, y + i, t.to.pitch, divisor_at(g, i, true), how);
    }
}

INLINE void write_results(const bmx_tile *t, const groups *g, ending how)
{
    if (!t->across) {
        write_along(*t, g, how);
        return;
    }
    size_t line = 0;
    for (; line + BATCH <= t->lines; line += BATCH)
        write_lines(*t, g, line, BATCH, how);
    for (; line < t->lines; line++)
        write_lines(*t, g, line, 1, how);
}

/* The term of each group's peak. For an infinite peak it is NaN, and any other number serves. */
INLINE vec peak_terms(const groups *g, size_t at)
{
    const scaling f = scaling_at(g, at, true);
    vec terms = f.peak;
    to_terms(1, &terms, f);
    return v_select(terms > 0, terms, v_set(1));
}

/* NaN for a peak that is not finite, and otherwise 0. */
INLINE vec spoiler(const groups *g, size_t at)
{
    return v_load(g->peaks + at) * 0;
}

static void give_partials(const groups *g, bmx_partial *partials)
{
    for (size_t i = 0; i < g->n; i += LANES) {
        const vec units = peak_terms(g, i);
        for (size_t j = i; j < bmx_min(i + LANES, g->n); j++)
            partials[j] =
                (bmx_partial){g->peaks[j], (double)g->sums[j] / units[j - i] + (g->ties[j] - 1)};
    }
}

/* Sets the sums as if the tile had held whole groups: of all the terms, or of all but the peak's.
 */
static void take_partials(groups *g, const bmx_partial *partials, bool all)
{
    v_store(g->peaks + (g->n - 1) / LANES * LANES, v_set(0));
    for (size_t j = 0; j < g->n; j++)
        g->peaks[j] = (real)partials[j].peak;
    set_scalings(g);
    for (size_t i = 0; i < g->n; i += LANES) {
        const vec units = peak_terms(g, i) + (all ? spoiler(g, i) : v_set(0));
        for (size_t j = i; j < bmx_min(i + LANES, g->n); j++)
            g->sums[j] = (real)((partials[j].excess + all) * units[j - i]);
    }
}

static void measure(const bmx_tile *t, groups *g, bool keep)
{
    (t->across ? find_peaks_across : find_peaks_along)(*t, g);
    set_scalings(g);
    if (t->across)
        keep ? add_terms_across(*t, g, true) : add_terms_across(*t, g, false);
    else
        keep ? add_terms_along(*t, g, true) : add_terms_along(*t, g, false);
}

static void finish_logarithms(const bmx_tile *t, groups *g)
{
    for (size_t i = 0; i < g->n; i += LANES) {
        const vec logs =
            log_one_plus(v_load(g->sums + i) / peak_terms(g, i) + (v_load(g->ties + i) - 1));
        if (t->kind == BMX_LOGSUMEXP)
            v_store(line_of(t->to, 0) + i, v_load(g->peaks + i) + logs);
        else
            v_store(g->factors + i, logs + spoiler(g, i));
    }
    if (t->kind == BMX_LOG_SOFTMAX)
        write_results(t, g, LOGARITHMS);
}

static void softmax(const bmx_tile *t)
{
    groups g;
    g.n = t->across ? t->length : t->lines;
    if (t->stage == BMX_FINISH)
        take_partials(&g, t->partials, t->kind == BMX_SOFTMAX);
    else
        measure(t, &g, t->stage == BMX_WHOLE && t->kind == BMX_SOFTMAX);
    if (t->stage == BMX_MEASURE) {
        give_partials(&g, t->partials);
    } else if (t->kind != BMX_SOFTMAX) {
        finish_logarithms(t, &g);
    } else {
        for (size_t i = 0; i < g.n; i += LANES)
            v_store(g.factors + i, 1 / v_load(g.sums + i));
        t->stage == BMX_WHOLE ? write_results(t, &g, FROM_TERMS)
                              : write_results(t, &g, TERMS_AGAIN);
    }
}

#endif
