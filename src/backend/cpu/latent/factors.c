/* The kernels for factor covariance, in float64, since a distance is the difference of two sums.
 * This file is compiled once for each instruction set, and BMX_KERNELS names the table that
 * results.
 *
 * Scoring has a row in each lane, and reads the model where it lies. Sums have a column in each,
 * and take only the rows that a component is responsible for. */
#include "backend/cpu/simd/simd.h"

/* AT_ONCE factors' projections of a tile fill the registers. */
enum { VECTORS = SIMD_REGISTERS >= 32 ? 3 : 2, AT_ONCE = SIMD_REGISTERS >= 32 ? 8 : 4 };
#include "backend/cpu/latent/finish.h"

enum { FEWEST_ROWS = 96, MOST_ROWS = 1024 };

/* Of the lines of bmx_add_factor_lines(), in whole vectors. */
static size_t pitch_of(const bmx_mixture *m)
{
    return bmx_round_up(bmx_factor_width(m->d, m->n_factors), LANES);
}

static size_t count_sums(const bmx_task *task)
{
    const bmx_mixture *m = task->mixture;
    return task->sums ? m->k * (m->n_factors + 2) * pitch_of(m) : 0;
}

typedef struct {
    scored_tile tile;
    double *rows, *columns; /* [TILE][d] and [d][TILE] */
    double *projected;      /* [k][q][TILE] y */
    double *widened;        /* [TILE][pitch] one component's rows */
    double *multiples;      /* [q + 1][TILE] their r y, then their r */
    double *sums;
} worker;

static void *make_plan(bmx_task *task, const bmx_compute *compute, bmx_block *memory)
{
    (void)compute, (void)memory;
    const size_t rows = bmx_min(task->rows->n_rows / 8, MOST_ROWS);
    task->chunk_rows = bmx_round_up(bmx_max(rows, FEWEST_ROWS), TILE);
    task->n_turns = 1;
    return task;
}

static void *place_worker(const void *task_, bmx_arena *arena)
{
    const bmx_task *task = task_;
    const bmx_mixture *m = task->mixture;
    worker *home = bmx_take(arena, 1, sizeof *home), w = {0};
    place_tile(&w.tile, m->k, m->d, arena);
    w.rows = bmx_take(arena, TILE * m->d, sizeof(double));
    w.columns = bmx_take(arena, m->d * TILE, sizeof(double));
    w.projected = bmx_take(arena, m->k * m->n_factors * TILE, sizeof(double));
    w.widened = bmx_take(arena, TILE * pitch_of(m), sizeof(double));
    w.multiples = bmx_take(arena, (m->n_factors + 1) * TILE, sizeof(double));
    w.sums = bmx_take(arena, count_sums(task), sizeof(double));
    if (!home)
        return NULL;
    memset(w.widened, 0, TILE * pitch_of(m) * sizeof(double));
    for (size_t i = 0; i < m->k * TILE; i++)
        w.tile.log_norms[i] = m->log_norms[i / TILE];
    for (size_t i = 0; i < TILE; i++)
        w.tile.noise[i] = m->log_sides ? m->log_noise : -INFINITY;
    *home = w;
    return home;
}

static void load_tile(const bmx_task *task, const worker *w)
{
    const bmx_rows rows = *task->rows;
    const size_t d = rows.n_columns;
    int finite = 1;
    for (size_t i = 0; i < TILE; i++) {
        const size_t start = (w->tile.first + bmx_min(i, w->tile.n - 1)) * rows.stride;
        for (size_t a = 0; a < d; a++) {
            const double x = bmx_element(rows.data, rows.dtype, start + a);
            w->rows[i * d + a] = w->columns[a * TILE + i] = x;
            finite &= fabs(x) <= DBL_MAX;
        }
    }
    if (!finite && task->met_bad_value)
        atomic_store(task->met_bad_value, true);
}

/* Projects the tile on `count` factors from `first`, and takes their squares from the distances,
 * which the first factors start. */
INLINE void project(const bmx_mixture *m, const worker *w, size_t j, size_t first, size_t count)
{
    const size_t d = m->d, factor = j * m->n_factors + first;
    const double *mean = m->means + j * d, *scale = m->factors + j * d,
                 *projections = m->projections + factor * d;
    vec y[AT_ONCE][VECTORS] = {0}, squares[VECTORS] = {0};
    for (size_t a = 0; a < d; a++) {
        vec e[VECTORS];
        EACH_VECTOR (v)
            e[v] = v_load(w->columns + a * TILE + v * LANES) - mean[a];
        UNROLL
        for (size_t f = 0; f < count; f++)
            EACH_VECTOR (v)
                y[f][v] = v_fma(e[v], v_set(projections[f * d + a]), y[f][v]);
        EACH_VECTOR (v) {
            const vec z = e[v] * scale[a];
            squares[v] = v_fma(z, z, squares[v]);
        }
    }
    EACH_VECTOR (v) {
        double *distances = w->tile.distances + j * TILE + v * LANES;
        vec distance = first ? v_load(distances) : squares[v];
        UNROLL
        for (size_t f = 0; f < count; f++) {
            v_store(w->projected + (factor + f) * TILE + v * LANES, y[f][v]);
            distance = v_fma(-y[f][v], y[f][v], distance);
        }
        v_store(distances, distance);
    }
}

/* With a constant count, the projections stay in registers. */
static void score(const bmx_mixture *m, const worker *w, size_t j)
{
    for (size_t first = 0; first < m->n_factors; first += AT_ONCE) {
        const size_t count = bmx_min(m->n_factors - first, AT_ONCE);
        UNROLL
        for (size_t constant = 1; constant <= AT_ONCE; constant++)
            if (count == constant)
                project(m, w, j, first, constant);
    }
}

/* Returns how many rows component j has in the tile. */
static size_t widen_rows(const bmx_task *task, const worker *w, size_t j)
{
    const size_t d = task->mixture->d, q = task->mixture->n_factors;
    const double *centre = task->sums->centres + j * d;
    size_t count = 0;
    for (size_t i = 0; i < w->tile.n; i++) {
        const double resp = w->tile.resps[j * TILE + i];
        if (!(resp > 0))
            continue;
        double *restrict row = w->widened + count * pitch_of(task->mixture);
        for (size_t a = 0; a < d; a++)
            row[a] = w->rows[i * d + a] - centre[a];
        for (size_t f = 0; f <= q; f++) {
            row[d + f] = f < q ? w->projected[(j * q + f) * TILE + i] : 1;
            w->multiples[f * TILE + count] = resp * row[d + f];
        }
        count++;
    }
    return count;
}

static void add_component(const bmx_task *task, const worker *w, size_t j)
{
    const size_t q = task->mixture->n_factors, pitch = pitch_of(task->mixture);
    const size_t count = widen_rows(task, w, j);
    for (size_t line = 0; count && line < q + 2; line++) {
        const double *multiples = w->multiples + bmx_min(line, q) * TILE;
        double *sums = w->sums + (j * (q + 2) + line) * pitch;
        for (size_t c = 0; c < pitch; c += LANES) {
            vec sum = v_load(sums + c);
            for (size_t i = 0; i < count; i++) {
                const vec value = v_load(w->widened + i * pitch + c);
                sum = v_fma(line > q ? value * multiples[i] : v_set(multiples[i]), value, sum);
            }
            v_store(sums + c, sum);
        }
    }
}

static double run(const void *task_, void *worker_, size_t chunk)
{
    const bmx_task *task = task_;
    const bmx_mixture *m = task->mixture;
    worker *w = worker_;
    const size_t end = bmx_min((chunk + 1) * task->chunk_rows, task->rows->n_rows);
    double likelihood = 0;
    memset(w->sums, 0, count_sums(task) * sizeof(double));
    for (w->tile.first = chunk * task->chunk_rows; w->tile.first < end; w->tile.first += TILE) {
        w->tile.n = bmx_min(TILE, end - w->tile.first);
        load_tile(task, w);
        for (size_t j = 0; j < m->k; j++)
            score(m, w, j);
        likelihood += finish_tile(task, &w->tile);
        for (size_t j = 0; task->sums && j < m->k; j++)
            add_component(task, w, j);
    }
    if (!task->sums)
        return likelihood;
    bmx_await_turn(task, 0, chunk);
    for (size_t j = 0, pitch = pitch_of(m); j < m->k; j++)
        bmx_add_factor_lines(task->sums, j, w->sums + j * (m->n_factors + 2) * pitch, pitch);
    bmx_end_turn(task, 0, chunk);
    return likelihood;
}

const bmx_kernels BMX_KERNELS = {.plan = make_plan, .worker = place_worker, .run = run};
