/* Sums the terms of backend/gradient.h, in float64. This file is compiled once for each instruction
 * set, and BMX_KERNELS names the table that results.
 *
 * Each component takes the list of a chunk's rows that it matters to, and reads the model where it
 * lies. A precision is a diagonal, or M'M for a triangular M, or with factors a diagonal less M'M
 * for the projections. A diagonal has a column in each lane, and M'M a row. */
#include "backend/cpu/kernels.h"
#include "backend/cpu/gradient.h"
#include "backend/cpu/simd/simd.h"

/* AT_ONCE lines of a tile's product fill the registers. */
enum { VECTORS = SIMD_REGISTERS >= 32 ? 4 : 3, AT_ONCE = 4, TILE = VECTORS * LANES };

enum { CHUNK_VALUES = 1 << 16, MOST_ROWS = 512 };

typedef struct {
    size_t first, n;     /* the chunk's rows */
    size_t pitch;        /* d, in whole vectors */
    double *rows, *sums; /* [n + 1][pitch]; the last row fills up tiles */
    uint16_t *lists;     /* [k][chunk_rows] rows of the chunk */
    size_t *lengths;     /* [k] */
    double *multiples;   /* [n] r u, for one list */
    double *columns;     /* [pitch][TILE], with lines to spare for combine() */
    double *projected;   /* [rank][TILE], likewise */
} worker;

/* M, as [rank][d]. */
typedef struct {
    const double *values;
    size_t rank, d;
    bool triangular;
} matrix;

static matrix matrix_of(const bmx_mixture *m, size_t j)
{
    if (bmx_is_matrix(m->covariance))
        return (matrix){m->factors + bmx_covariance_offset(m->covariance, m->d, j), m->d, m->d,
                        true};
    return (matrix){m->n_factors ? m->projections + j * m->n_factors * m->d : NULL, m->n_factors,
                    m->d, false};
}

static void *make_plan(bmx_task *task, const bmx_compute *compute, bmx_block *memory)
{
    (void)compute, (void)memory;
    const size_t wanted = bmx_round_up(bmx_ceil_div(task->rows->n_rows, 4), TILE);
    task->chunk_rows =
        bmx_min(wanted, bmx_min(bmx_ceil_div(CHUNK_VALUES, task->mixture->d), MOST_ROWS));
    task->n_turns = 1;
    return task;
}

static void *place_worker(const void *task_, bmx_arena *arena)
{
    const bmx_task *task = task_;
    const bmx_mixture *m = task->mixture;
    const size_t n = task->chunk_rows, rank = matrix_of(m, 0).rank;
    worker *home = bmx_take(arena, 1, sizeof *home), w = {.pitch = bmx_round_up(m->d, LANES)};
    w.rows = bmx_take(arena, (n + 1) * w.pitch, sizeof(double));
    w.sums = bmx_take(arena, (n + 1) * w.pitch, sizeof(double));
    w.lists = bmx_take(arena, m->k * n, sizeof *w.lists);
    w.lengths = bmx_take(arena, m->k, sizeof *w.lengths);
    w.multiples = bmx_take(arena, n, sizeof(double));
    w.columns = bmx_take(arena, rank ? (w.pitch + AT_ONCE) * TILE : 0, sizeof(double));
    w.projected = bmx_take(arena, (rank + AT_ONCE) * TILE, sizeof(double));
    if (home)
        *home = w;
    return home;
}

INLINE double result_at(const bmx_task *task, const void *table, size_t index)
{
    return task->rows->dtype == BMX_FLOAT64 ? ((const double *)table)[index]
                                            : (double)((const float *)table)[index];
}

static void load_rows(const bmx_task *task, const worker *w)
{
    const bmx_rows rows = *task->rows;
    const size_t d = rows.n_columns;
    memset(w->rows, 0, (w->n + 1) * w->pitch * sizeof *w->rows);
    memset(w->sums, 0, (w->n + 1) * w->pitch * sizeof *w->sums);
    for (size_t i = 0; i < w->n; i++)
        for (size_t a = 0; a < d; a++)
            w->rows[i * w->pitch + a] =
                bmx_element(rows.data, rows.dtype, (w->first + i) * rows.stride + a);
}

static void store_rows(const bmx_task *task, const worker *w)
{
    const bmx_dtype dtype = task->rows->dtype;
    const size_t d = task->rows->n_columns;
    void *out = task->terms->out;
    for (size_t i = 0; i < w->n; i++)
        for (size_t a = 0; a < d; a++)
            bmx_set_element(out, dtype, (w->first + i) * d + a, w->sums[i * w->pitch + a]);
}

/* A bit for each of `count` components from j, up to LANES, that matters to the row. */
INLINE unsigned find_terms(const bmx_task *task, size_t row, size_t j, size_t count)
{
    const void *table = task->terms->responsibilities;
    const double *floors = task->terms->floors + j;
    const size_t at = row * task->mixture->k + j;
    if (count == LANES)
        return v_not_below(
            task->rows->dtype == BMX_FLOAT64
                ? v_load((const double *)table + at)
                : __builtin_convertvector(*(const lane_floats *)((const float *)table + at), vec),
            v_load(floors));
    unsigned bits = 0;
    for (size_t lane = 0; lane < count; lane++)
        bits |= (unsigned)!(result_at(task, table, at + lane) < floors[lane]) << lane;
    return bits;
}

/* Whether a component matters is hard to predict, so a row is written to the list either way. */
static void make_lists(const bmx_task *task, const worker *w)
{
    const size_t k = task->mixture->k, room = task->chunk_rows;
    size_t *restrict lengths = w->lengths;
    memset(lengths, 0, k * sizeof *lengths);
    for (size_t i = 0; i < w->n; i++) {
        for (size_t base = 0; base < k; base += LANES) {
            const size_t count = bmx_min(LANES, k - base);
            const unsigned bits = find_terms(task, w->first + i, base, count);
            for (size_t j = base; bits && j < base + count; j++) {
                w->lists[j * room + lengths[j]] = (uint16_t)i;
                lengths[j] += bits >> (j - base) & 1;
            }
        }
    }
}

static void find_multiples(const bmx_task *task, const worker *w, size_t j, const uint16_t *list)
{
    const bmx_mixture *m = task->mixture;
    for (size_t i = 0; i < w->lengths[j]; i++) {
        const size_t at = (w->first + list[i]) * m->k + j;
        w->multiples[i] = result_at(task, task->terms->responsibilities, at);
        if (m->df) {
            const double distance = result_at(task, task->terms->mahalanobis, at);
            w->multiples[i] *= bmx_student_weight(m, j, (long double)distance * distance);
        }
    }
}

/* Adds the terms for a precision with the square roots `scales`: one for each column if `step` is
 * 1, and one for all if it is 0. */
INLINE void add_diagonal(const bmx_mixture *m, const worker *w, size_t j, const uint16_t *list,
                         const double *scales, size_t step)
{
    const size_t d = m->d, length = w->lengths[j];
    const double *mean = m->means + j * d;
    for (size_t i = 0; i < length; i++) {
        const double *x = w->rows + list[i] * w->pitch, multiple = w->multiples[i];
        double *sum = w->sums + list[i] * w->pitch;
        size_t a = 0;
        for (; a + LANES <= d; a += LANES) {
            const vec scale = step ? v_load(scales + a) : v_set(*scales);
            const vec z = (v_load(mean + a) - v_load(x + a)) * scale;
            v_store(sum + a, v_load(sum + a) + z * (scale * multiple));
        }
        for (; a < d; a++)
            sum[a] += (mean[a] - x[a]) * scales[a * step] * (scales[a * step] * multiple);
    }
}

/* Sets AT_ONCE lines of `to`, each to the sum over b from `begin` to `end` of line b of `from`
 * times coefficients[line][b * step]. */
INLINE void combine(const double *const coefficients[AT_ONCE], size_t step, size_t begin,
                    size_t end, const double *from, double *to)
{
    vec sums[AT_ONCE][VECTORS] = {0};
    for (size_t b = begin; b < end; b++)
        UNROLL
    for (size_t line = 0; line < AT_ONCE; line++)
        UNROLL
    for (size_t v = 0; v < VECTORS; v++)
        sums[line][v] = v_fma(v_load(from + b * TILE + v * LANES),
                              v_set(coefficients[line][b * step]), sums[line][v]);
    UNROLL
    for (size_t line = 0; line < AT_ONCE; line++)
        UNROLL
    for (size_t v = 0; v < VECTORS; v++)
        v_store(to + line * TILE + v * LANES, sums[line][v]);
}

/* Multiplies the tile by M, and then by its transpose. */
static void multiply(matrix m, const worker *w)
{
    const double *lines[AT_ONCE];
    for (size_t f = 0; f < m.rank; f += AT_ONCE) {
        UNROLL
        for (size_t line = 0; line < AT_ONCE; line++)
            lines[line] = m.values + bmx_min(f + line, m.rank - 1) * m.d;
        combine(lines, 1, 0, m.triangular ? bmx_min(f + AT_ONCE, m.d) : m.d, w->columns,
                w->projected + f * TILE);
    }
    for (size_t a = 0; a < m.d; a += AT_ONCE) {
        UNROLL
        for (size_t line = 0; line < AT_ONCE; line++)
            lines[line] = m.values + bmx_min(a + line, m.d - 1);
        combine(lines, m.d, m.triangular ? a : 0, m.rank, w->projected, w->columns + a * TILE);
    }
}

/* Sets a vector of each of the tile's columns to mean - x, for the rows that start at `places`. */
INLINE void gather(const worker *w, const size_t places[LANES], const double *mean, size_t d,
                   double *columns)
{
    for (size_t a = 0; a < d; a += LANES) {
        vec square[LANES];
        UNROLL
        for (size_t i = 0; i < LANES; i++)
            square[i] = v_load(w->rows + places[i] + a);
        v_transpose(square);
        UNROLL
        for (size_t c = 0; c < LANES; c++)
            v_store(columns + (a + c) * TILE, (mean && a + c < d ? mean[a + c] : 0) - square[c]);
    }
}

/* Adds multiples of such vectors to those rows' sums. */
INLINE void scatter(const worker *w, const size_t places[LANES], vec multiples, size_t d,
                    const double *columns)
{
    for (size_t a = 0; a < d; a += LANES) {
        vec square[LANES];
        UNROLL
        for (size_t c = 0; c < LANES; c++)
            square[c] = v_load(columns + (a + c) * TILE) * multiples;
        v_transpose(square);
        UNROLL
        for (size_t i = 0; i < LANES; i++)
            v_store(w->sums + places[i] + a, v_load(w->sums + places[i] + a) + square[i]);
    }
}

/* Adds the terms for the precision sign M'M. A null mean is 0. */
static void add_product(matrix m, double sign, const double *mean, const worker *w,
                        const uint16_t *list, size_t length)
{
    for (size_t first = 0; first < length; first += TILE) {
        size_t places[TILE];
        double multiples[TILE];
        for (size_t i = 0; i < TILE; i++) {
            places[i] = (first + i < length ? list[first + i] : w->n) * w->pitch;
            multiples[i] = first + i < length ? sign * w->multiples[first + i] : 0;
        }
        for (size_t i = 0; i < TILE; i += LANES)
            gather(w, places + i, mean, m.d, w->columns + i);
        multiply(m, w);
        for (size_t i = 0; i < TILE && first + i < length; i += LANES)
            scatter(w, places + i, v_load(multiples + i), m.d, w->columns + i);
    }
}

/* Tied components' terms are summed as if their precision were 1. Those sums then take the place of
 * the rows, to be multiplied by it. */
static void apply_tied(const bmx_mixture *m, const worker *w)
{
    const size_t bytes = w->n * w->pitch * sizeof *w->sums;
    memcpy(w->rows, w->sums, bytes);
    memset(w->sums, 0, bytes);
    for (size_t i = 0; i < w->n; i++) {
        w->lists[i] = (uint16_t)i;
        w->multiples[i] = 1;
    }
    add_product(matrix_of(m, 0), -1, NULL, w, w->lists, w->n);
}

static void add_component(const bmx_task *task, const worker *w, size_t j)
{
    const bmx_mixture *m = task->mixture;
    const uint16_t *list = w->lists + j * task->chunk_rows;
    find_multiples(task, w, j, list);
    if (m->covariance == BMX_DIAG)
        add_diagonal(m, w, j, list, m->factors + j * m->d, 1);
    else if (m->covariance != BMX_FULL)
        add_diagonal(m, w, j, list, m->covariance == BMX_TIED ? &(double){1} : m->factors + j, 0);
    if (m->covariance == BMX_FULL || m->n_factors)
        add_product(matrix_of(m, j), m->n_factors ? -1 : 1, m->means + j * m->d, w, list,
                    w->lengths[j]);
}

static double run(const void *task_, void *worker_, size_t chunk)
{
    const bmx_task *task = task_;
    const bmx_mixture *m = task->mixture;
    worker *w = worker_;
    w->first = chunk * task->chunk_rows;
    w->n = bmx_min(task->chunk_rows, task->rows->n_rows - w->first);
    load_rows(task, w);
    make_lists(task, w);
    for (size_t j = 0; j < m->k; j++)
        add_component(task, w, j);
    if (m->covariance == BMX_TIED)
        apply_tied(m, w);
    store_rows(task, w);
    return 0;
}

const bmx_kernels BMX_KERNELS = {.plan = make_plan, .worker = place_worker, .run = run};
