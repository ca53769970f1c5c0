/* Greedy k-means++. The rows are centred, scaled and laid out by column once; each step then tries
 * all its candidates in one sweep. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/session.h"
#include "core/clones.h"
#include "core/error.h"
#include "core/random.h"
#include "core/threads.h"

enum { PIECE = 8 * BMX_SEED_BLOCK }; /* rows that one call of the kernel sweeps */

typedef struct {
    const bmx_kernels *kernels;
    bmx_dtype dtype; /* of the arrays that are char here */
    size_t n, padded, d, n_pieces, trials;
    char *columns, *weights, *centres;
    char *trial[2];      /* [trials][padded], used by turns */
    const char *nearest; /* the winning row of the one last used */
    double *totals;      /* [n_pieces][trials] */
    double *cumulative;  /* [n_pieces] running sums of the winner's totals */
    size_t *candidates;
} seeder;

static void place(seeder *s, bmx_arena *arena)
{
    const size_t width = bmx_dtype_size(s->dtype);
    s->columns = bmx_take(arena, bmx_mul(s->padded, s->d), width);
    s->weights = bmx_take(arena, s->padded, width);
    s->centres = bmx_take(arena, s->trials * s->d, width);
    s->trial[0] = bmx_take(arena, s->trials * s->padded, width);
    s->trial[1] = bmx_take(arena, s->trials * s->padded, width);
    s->totals = bmx_take(arena, s->n_pieces * s->trials, sizeof(double));
    s->cumulative = bmx_take(arena, s->n_pieces, sizeof(double));
    s->candidates = bmx_take(arena, s->trials, sizeof(size_t));
}

static size_t column_index(const seeder *s, size_t row, size_t column)
{
    return (row / BMX_SEED_BLOCK * s->d + column) * BMX_SEED_BLOCK + row % BMX_SEED_BLOCK;
}

/* Rows become their differences from row `origin`, scaled to at most 1. Padding has weight 0.
 * Inlined so that the two types are constants. */
INLINE void lay_out_as(seeder *s, const bmx_rows *rows, size_t origin, bmx_dtype given,
                       bmx_dtype kept)
{
    enum { TOGETHER = 8 }; /* rows, which are then written side by side */
    const size_t d = s->d, pitch = rows->stride * bmx_dtype_size(given);
    const char *data = rows->data, *from = data + origin * pitch;
    double extent = 0;
    for (size_t a = 0; d < TOGETHER && a < d; a++) { /* short rows would leave the lanes empty */
        const double centre = bmx_element(from, given, a);
#pragma omp simd reduction(max : extent)
        for (size_t i = 0; i < s->n; i++) {
            const double apart = fabs(bmx_element(data + i * pitch, given, a) - centre);
            extent = apart > extent ? apart : extent;
        }
    }
    for (size_t i = 0; d >= TOGETHER && i < s->n; i++) {
#pragma omp simd reduction(max : extent)
        for (size_t a = 0; a < d; a++) {
            const double apart =
                fabs(bmx_element(data + i * pitch, given, a) - bmx_element(from, given, a));
            extent = apart > extent ? apart : extent;
        }
    }
    const double scale = extent > 1e-300 ? 1 / extent : 1;
    for (size_t i = 0; i < s->padded; i += TOGETHER) {
        const char *row[TOGETHER];
        for (size_t r = 0; r < TOGETHER; r++)
            row[r] = i + r < s->n ? data + (i + r) * pitch : from;
        char *to = s->columns + column_index(s, i, 0) * bmx_dtype_size(kept);
        for (size_t a = 0; a < d; a++) {
            const double centre = bmx_element(from, given, a);
            for (size_t r = 0; r < TOGETHER; r++)
                bmx_set_element(to, kept, a * BMX_SEED_BLOCK + r,
                                scale * (bmx_element(row[r], given, a) - centre));
        }
    }
    const size_t n = s->n, padded = s->padded;
    const double *given_weights = rows->weights;
    char *weights = s->weights, *nearest = s->trial[1];
    for (size_t i = 0; i < n; i++)
        bmx_set_element(weights, kept, i, given_weights ? given_weights[i] : 1);
    for (size_t i = n; i < padded; i++)
        bmx_set_element(weights, kept, i, 0);
    for (size_t i = 0; i < padded; i++)
        bmx_set_element(nearest, kept, i, INFINITY);
    s->nearest = nearest;
}

WIDE_VECTORS static void lay_out(seeder *s, const bmx_rows *rows, size_t origin)
{
    if (rows->dtype == BMX_FLOAT64)
        lay_out_as(s, rows, origin, BMX_FLOAT64, BMX_FLOAT64);
    else if (rows->dtype == BMX_FLOAT32 && s->dtype == BMX_FLOAT32)
        lay_out_as(s, rows, origin, BMX_FLOAT32, BMX_FLOAT32);
    else
        lay_out_as(s, rows, origin, rows->dtype, s->dtype);
}

static size_t draw(const seeder *s, double uniform)
{
    const size_t piece = bmx_pick(s->cumulative, s->n_pieces, uniform);
    const double target = uniform * s->cumulative[s->n_pieces - 1];
    double passed = piece ? s->cumulative[piece - 1] : 0;
    size_t found = piece * PIECE;
    for (size_t i = found; i < bmx_min(s->n, (piece + 1) * PIECE) && passed <= target; i++) {
        const double mass =
            bmx_element(s->weights, s->dtype, i) * bmx_element(s->nearest, s->dtype, i);
        passed += mass;
        found = mass > 0 ? i : found;
    }
    return found;
}

typedef struct {
    const seeder *s;
    size_t count; /* of candidates */
    char *trial;
} sweep;

static void sweep_piece(void *context, size_t p)
{
    const sweep *w = context;
    const seeder *s = w->s;
    const size_t at = p * PIECE * bmx_dtype_size(s->dtype);
    s->kernels->try_centres(s->columns + at * s->d, bmx_min(PIECE, s->padded - p * PIECE), s->d,
                            s->weights + at, s->nearest + at, s->centres, w->count, w->trial + at,
                            s->padded, s->totals + p * s->trials);
}

/* Tries the first `count` candidates, adopts the best, and returns it. */
static size_t adopt_best(seeder *s, size_t count, char *trial, int threads)
{
    const size_t width = bmx_dtype_size(s->dtype);
    for (size_t t = 0; t < count; t++)
        for (size_t a = 0; a < s->d; a++)
            memcpy(s->centres + (t * s->d + a) * width,
                   s->columns + column_index(s, s->candidates[t], a) * width, width);
    bmx_for_each(threads, s->n_pieces, sweep_piece, &(sweep){s, count, trial});
    size_t best = 0;
    double least = INFINITY, total;
    for (size_t t = 0; t < count; t++) {
        total = 0;
        for (size_t p = 0; p < s->n_pieces; p++)
            total += s->totals[p * s->trials + t];
        best = total < least ? t : best;
        least = fmin(total, least);
    }
    total = 0;
    for (size_t p = 0; p < s->n_pieces; p++)
        s->cumulative[p] = total += s->totals[p * s->trials + best];
    s->nearest = trial + best * s->padded * width;
    return s->candidates[best];
}

bmx_status bmx_cpu_seed(bmx_session *session, size_t k, size_t trials, const double *uniforms,
                        size_t *chosen)
{
    const bmx_rows *rows = session->rows;
    const bmx_isa *isa = session->setup.isa;
    const bool float32 = isa->float32 && rows->dtype != BMX_FLOAT64;
    seeder s = {.kernels = float32 ? isa->float32 : isa->float64,
                .dtype = float32 ? BMX_FLOAT32 : BMX_FLOAT64,
                .n = rows->n_rows,
                .padded = bmx_round_up(rows->n_rows, BMX_SEED_BLOCK),
                .d = rows->n_columns,
                .n_pieces = bmx_ceil_div(rows->n_rows, PIECE),
                .trials = trials};
    bmx_arena arena = {0};
    bmx_block block = {0};
    place(&s, &arena);
    if (!bmx_arena_reserve(&arena, &block))
        return bmx_fail_memory("k-means++");
    place(&s, &arena);
    lay_out(&s, rows, chosen[0]);

    const int threads = bmx_thread_count(session->compute, s.n_pieces,
                                         4 * (double)s.n * (double)(trials * (s.d + 4)));
    s.candidates[0] = chosen[0];
    adopt_best(&s, 1, s.trial[0], threads);
    bmx_status status = BMX_OK;
    for (size_t j = 1; status == BMX_OK && j < k; j++) {
        chosen[j] = chosen[0];
        if (!(s.cumulative[s.n_pieces - 1] > 0))
            continue;
        for (size_t t = 0; t < trials; t++)
            s.candidates[t] = draw(&s, uniforms[j * trials + t]);
        chosen[j] = adopt_best(&s, trials, s.trial[j % 2], threads);
        status = bmx_pulse(session->compute, &session->last_pulse);
    }
    free(block.memory);
    return status;
}
