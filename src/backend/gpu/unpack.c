/* From the records of kernels/task.h to the host's sums. */
#include "backend/gpu/plan.h"
#include "core/threads.h"

enum { VALUE_COST = 64 }; /* of unpacking one, as bmx_thread_count() measures work */

typedef struct {
    const bmx_plan *plan;
    const double *records;
    size_t first; /* the component that they start with */
} unpacking;

static void round_centre(const bmx_plan *p, size_t j)
{
    double *centre = p->sums->centres + j * p->sums->d;
    for (size_t a = 0; a < p->sums->d; a++)
        centre[a] = bmx_to_real(p->float64, centre[a]);
}

static void unpack_triangle(const bmx_plan *p, const double *record, size_t value_step,
                            size_t tile_step, double *second)
{
    const size_t d = p->sums->d;
    for (size_t a = 0; a < d; a++) {
        const size_t down = a / BMX_MATRIX_TILE, tile = down * (down + 1) / 2;
        for (size_t b = 0; b <= a; b++) {
            const size_t value = a % BMX_MATRIX_TILE * BMX_MATRIX_TILE + b % BMX_MATRIX_TILE;
            second[a * d + b] =
                bmx_get_precise(p->session->gpu, record,
                                value * value_step + (tile + b / BMX_MATRIX_TILE) * tile_step);
        }
    }
}

static void unpack_columns(const bmx_plan *p, const double *values, double *to)
{
    const size_t d = p->sums->d, tiles = p->task.tiles;
    const bmx_gpu *gpu = p->session->gpu;
    for (size_t place = 0; place < BMX_DIAGONAL_TILE; place++)
        for (size_t a = place, i = place * tiles; a < d; a += BMX_DIAGONAL_TILE)
            to[a] = bmx_get_precise(gpu, values, i++);
}

static void unpack_component(void *context, size_t i)
{
    const unpacking *u = context;
    const bmx_plan *p = u->plan;
    const double *record = u->records + i * p->task.record;
    const size_t j = u->first + i;
    const bmx_gpu *gpu = p->session->gpu;
    bmx_sums *sums = p->sums;
    const size_t d = sums->d, tiles = p->task.tiles;
    double *first = sums->first + j * d, *second = bmx_second(sums, j);
    if (p->task.n_factors) {
        bmx_add_factor_lines(sums, j, record, tiles);
        return;
    }
    sums->counts[j] = bmx_get_precise(gpu, record, p->task.record - 1);
    round_centre(p, j);
    if (!bmx_is_matrix(sums->covariance)) {
        unpack_columns(p, record, second);
        unpack_columns(p, record + BMX_DIAGONAL_FIRST * tiles, first);
        return;
    }
    const size_t value_step = p->task.value_step, tile_step = p->task.tile_step;
    for (size_t a = 0; a < d; a++) {
        const size_t down = a / BMX_MATRIX_TILE, value = BMX_MATRIX_FIRST + a % BMX_MATRIX_TILE;
        first[a] =
            bmx_get_precise(gpu, record, value * value_step + down * (down + 1) / 2 * tile_step);
    }
    unpack_triangle(p, record, value_step, tile_step, second);
}

static int unpacking_threads(const bmx_plan *p, size_t count, size_t values)
{
    return bmx_thread_count(p->session->compute, count, VALUE_COST * (double)(count * values));
}

void bmx_unpack_sums(const bmx_plan *p, const void *records, size_t first, size_t end)
{
    if (p->task.n_factors && first == 0) {
        const double log_likelihood = p->sums->log_likelihood;
        bmx_clear_sums(p->sums);
        p->sums->log_likelihood = log_likelihood;
    }
    bmx_for_each(unpacking_threads(p, end - first, p->task.record), end - first, unpack_component,
                 &(unpacking){p, records, first});
}

static void unpack_pooled_component(void *context, size_t j)
{
    const unpacking *u = context;
    const bmx_gpu *gpu = u->plan->session->gpu;
    bmx_sums *sums = u->plan->sums;
    const double *own = u->records + j * (sums->d + 1);
    for (size_t a = 0; a < sums->d; a++)
        sums->first[j * sums->d + a] = bmx_get_precise(gpu, own, a);
    sums->counts[j] = bmx_get_precise(gpu, own, sums->d);
    round_centre(u->plan, j);
}

void bmx_unpack_pooled(const bmx_plan *p, const void *values)
{
    const double *components = (const double *)values + (size_t)BMX_MATRIX_FIRST * p->task.tiles;
    unpack_triangle(p, values, 1, BMX_MATRIX_FIRST, p->sums->second);
    bmx_for_each(unpacking_threads(p, p->task.k, p->task.d), p->task.k, unpack_pooled_component,
                 &(unpacking){p, components, 0});
}
