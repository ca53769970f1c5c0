/* From the records of kernels/task.h to the host's sums. */
#include "backend/gpu/plan.h"
#include "core/threads.h"

enum { VALUE_COST = 64 }; /* of unpacking one, as bmx_thread_count() measures work */

typedef struct {
    const bmx_plan *plan;
    const double *records;
    size_t first; /* the component that they start with */
} unpacking;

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
    sums->counts[j] = bmx_get_precise(gpu, record, p->task.record - 1);
    for (size_t a = 0; a < d; a++)
        sums->centres[j * d + a] = bmx_to_real(p->float64, sums->centres[j * d + a]);
    if (!bmx_is_matrix(sums->covariance)) {
        for (size_t a = 0; a < d; a++) {
            const size_t place = a % BMX_DIAGONAL_TILE * tiles + a / BMX_DIAGONAL_TILE;
            second[a] = bmx_get_precise(gpu, record, place);
            first[a] = bmx_get_precise(gpu, record, BMX_DIAGONAL_FIRST * tiles + place);
        }
        return;
    }
    const bool adds = sums->covariance == BMX_TIED && j > 0;
    for (size_t a = 0; a < d; a++) {
        const size_t down = a / BMX_MATRIX_TILE, line = a % BMX_MATRIX_TILE;
        const size_t tile = down * (down + 1) / 2;
        first[a] = bmx_get_precise(gpu, record, (BMX_MATRIX_FIRST + line) * tiles + tile);
        for (size_t b = 0; b <= a; b++) {
            const size_t value = line * BMX_MATRIX_TILE + b % BMX_MATRIX_TILE;
            second[a * d + b] =
                (adds ? second[a * d + b] : 0) +
                bmx_get_precise(gpu, record, value * tiles + tile + b / BMX_MATRIX_TILE);
        }
    }
}

/* Tied components add to one matrix, in order. */
static int unpacking_threads(const bmx_plan *p, size_t count)
{
    const size_t items = p->sums->covariance == BMX_TIED ? 1 : count;
    return bmx_thread_count(p->session->compute, items,
                            VALUE_COST * (double)(items * p->task.record));
}

void bmx_unpack_sums(const bmx_plan *p, const void *records, size_t first, size_t end)
{
    bmx_for_each(unpacking_threads(p, end - first), end - first, unpack_component,
                 &(unpacking){p, records, first});
}
