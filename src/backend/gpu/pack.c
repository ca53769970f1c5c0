/* From the host's float64 model to the layouts of kernels/task.h. */
#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "backend/gpu/plan.h"
#include "backend/gpu/precision.h"
#include "core/clones.h"
#include "core/threads.h"

enum { VALUE_COST = 48 }; /* of packing one, as bmx_thread_count() measures work */

/* What packing a component found. */
enum { CARRIES = 1, OUT_OF_RANGE = 2, FAR_FROM_ORIGIN = 4 };

/* For float32 and float64, in deviations: how far dropping its remainders may move a mean, and how
 * far from the origin a tied mean may lie. Each costs under a third of a score's tolerance. */
static const double DROPPED[2] = {1e-5, 1e-11}, MAX_WHITENED[2] = {128, 3e4};

/* Writes [3][padded], from scales that lie `step` apart. Inlined to make `float64` constant. */
INLINE int pack_diagonal(bool float64, const bmx_task *t, const double *mean, const double *scales,
                         size_t step, void *to)
{
    const size_t d = t->d, padded = t->padded;
    double dropped = 0;
    int found = 0;
    for (size_t a = 0; a < d; a++) {
        const double scale = bmx_to_real(float64, scales[a * step]),
                     shift = bmx_to_real(float64, mean[a] * scale);
        const double remainder = float64 ? fma(mean[a], scale, -shift) : mean[a] * scale - shift;
        found |= bmx_float32_holds_column(scale, mean[a]) ? 0 : OUT_OF_RANGE;
        dropped += remainder * remainder;
        bmx_put_real(float64, to, a, scale);
        bmx_put_real(float64, to, padded + a, shift);
        bmx_put_real(float64, to, 2 * padded + a, remainder);
    }
    for (size_t a = d; a < padded; a++)
        for (size_t array = 0; array < 3; array++)
            bmx_put_real(float64, to, array * padded + a, 0);
    return found | (dropped > DROPPED[float64] * DROPPED[float64] ? CARRIES : 0);
}

static int pack_matrix(bool float64, const bmx_task *t, const double *mean, const double *factor,
                       void *to)
{
    const size_t d = t->d, side = t->padded / BMX_PANEL;
    int found = 0;
    memset(to, 0, side * (side + 1) / 2 * BMX_SQUARE * (float64 ? sizeof(double) : sizeof(float)));
    for (size_t o = 0; o < d; o++) {
        const size_t down = o / BMX_PANEL, start = down * (down + 1) / 2 * BMX_SQUARE;
        double bias = 0;
        for (size_t c = 0; c <= o; c++) {
            const size_t square = start + c / BMX_PANEL * BMX_SQUARE;
            bias += factor[o * d + c] * (bmx_to_real(float64, mean[c]) - mean[c]);
            bmx_put_real(float64, to, square + c % BMX_PANEL * BMX_PANEL + o % BMX_PANEL,
                         factor[o * d + c]);
        }
        bmx_put_real(float64, to, start + BMX_SQUARE_BIAS + o % BMX_PANEL, bias);
        for (size_t below = down; below < side; below++)
            bmx_put_real(float64, to,
                         (below * (below + 1) / 2 + down) * BMX_SQUARE + BMX_SQUARE_MEANS +
                             o % BMX_PANEL,
                         mean[o]);
        found |= bmx_float32_holds_column(factor[o * d + o], mean[o]) ? 0 : OUT_OF_RANGE;
    }
    return found;
}

/* The origin is the mean of the means. */
static void pack_whitening(const bmx_plan *p, void *to)
{
    const bmx_mixture *m = p->mixture;
    const size_t width = p->task.width;
    memset(to, 0, (width + 1) * width * p->real);
    for (size_t c = 0; c < m->d; c++) {
        double origin = 0;
        for (size_t j = 0; j < m->k; j++)
            origin += m->means[j * m->d + c] / (double)m->k;
        bmx_put_real(p->float64, to, c, origin);
        for (size_t o = c; o < m->d; o++)
            bmx_put_real(p->float64, to, (1 + c) * width + o, m->factors[o * m->d + c]);
    }
}

/* Among whitened rows, a tied component is a unit ball about its whitened mean. */
static int pack_whitened(const bmx_plan *p, const double *mean, const void *origin, void *to)
{
    const size_t d = p->task.d, padded = p->task.padded;
    const double *factor = p->mixture->factors;
    const bmx_dtype type = p->float64 ? BMX_FLOAT64 : BMX_FLOAT32;
    int found = 0;
    memset(to, 0, 3 * padded * p->real);
    for (size_t o = 0; o < d; o++) {
        double sum = 0, squares = 0;
        for (size_t c = 0; c <= o; c++) {
            const double term = factor[o * d + c] * (mean[c] - bmx_element(origin, type, c));
            sum += term;
            squares += term * term;
        }
        found |= bmx_float32_holds_column(factor[o * d + o], mean[o]) ? 0 : OUT_OF_RANGE;
        found |= fmax(fabs(sum), sqrt(squares)) < MAX_WHITENED[p->float64] ? 0 : FAR_FROM_ORIGIN;
        bmx_put_real(p->float64, to, o, 1);
        bmx_put_real(p->float64, to, padded + o, sum);
    }
    return found;
}

static void pack_factors(const bmx_plan *p, size_t j, double *to)
{
    const bmx_mixture *m = p->mixture;
    const size_t size = m->d * sizeof(double), padded = p->task.padded;
    memcpy(to, m->means + j * m->d, size);
    memcpy(to + padded, m->factors + j * m->d, size);
    for (size_t f = 0; f < m->n_factors; f++)
        memcpy(to + (2 + f) * padded, m->projections + (j * m->n_factors + f) * m->d, size);
}

static int pack_parameters(const bmx_plan *p, size_t j, char *staged)
{
    const bmx_mixture *m = p->mixture;
    const bmx_task *t = &p->task;
    const double *mean = m->means + j * m->d, *factor = m->factors + j * t->factor_step;
    char *to = staged + t->parameters + j * p->parameter_bytes;
    if (t->n_factors)
        pack_factors(p, j, (double *)to);
    if (t->n_factors || !t->parameters)
        return 0;
    if (t->whitening)
        return pack_whitened(p, mean, staged + t->whitening, to);
    if (t->triangular)
        return pack_matrix(p->float64, t, mean, factor, to);
    return p->float64 ? pack_diagonal(true, t, mean, factor, t->diagonal_step, to)
                      : pack_diagonal(false, t, mean, factor, t->diagonal_step, to);
}

static void pack_precise(const bmx_gpu *gpu, void *to, size_t at, const double *from, size_t count)
{
    if (gpu->has_float64)
        memcpy((double *)to + at, from, count * sizeof *from);
    for (size_t i = 0; !gpu->has_float64 && i < count; i++)
        bmx_put_precise(gpu, to, at + i, from[i]);
}

static int pack_component(const bmx_plan *p, size_t j, char *staged)
{
    const bmx_mixture *m = p->mixture;
    const bmx_task *t = &p->task;
    const size_t d = m->d;
    const bool float64 = p->float64;
    const double constant = m->log_weights[j] + m->log_norms[j] - t->offset;
    const double negligible =
        t->fills_table ? FLT_MIN : bmx_negligible(p->session->rows->dtype) / (double)m->k;
    /* What the screen leaves out of the sums, it leaves out of the density too. */
    const double floor =
        fmin(p->pass->floors ? p->pass->floors[j] : 1, p->screen && !p->steps ? negligible : 1);
    bmx_put_real(float64, staged + t->constants, j, constant);
    bmx_put_real(float64, staged + t->cuts, j, t->hard ? 0 : -log(floor));
    if (t->limits)
        bmx_put_real(float64, staged + t->limits, j, bmx_rough_distance(m, j) / 2);
    if (t->centres) {
        char *to = staged + t->centres + j * t->padded * p->real;
        const double *centre = p->sums->centres + j * d;
        for (size_t a = 0; a < d; a++)
            bmx_put_real(float64, to, a, centre[a]);
        memset(to + d * p->real, 0, (t->padded - d) * p->real);
    }
    if (t->exact) {
        const size_t step = t->factor_step, count = step ? step : j == 0 ? d * d : 0;
        bmx_put_real(float64, staged + t->remainders, j,
                     isfinite(constant) ? constant - bmx_to_real(float64, constant) : 0);
        pack_precise(p->session->gpu, staged + t->exact, j * d, m->means + j * d, d);
        pack_precise(p->session->gpu, staged + t->exact, m->k * d + j * step, m->factors + j * step,
                     count);
    }
    return pack_parameters(p, j, staged) |
           (bmx_float32_holds_constant(constant, d) ? 0 : OUT_OF_RANGE);
}

/* What the components' constants are measured from, so that float32 spends no digits on the units
 * of the data. */
static float common_offset(const bmx_mixture *m)
{
    double sum = 0;
    for (size_t j = 0; j < m->k; j++)
        sum += m->log_norms[j];
    return (float)(sum / (double)m->k);
}

typedef struct {
    bmx_plan *plan;
    char *staged;
    atomic_int found;
} packing;

static void pack_one(void *context, size_t j)
{
    packing *all = context;
    const int found = pack_component(all->plan, j, all->staged);
    if (found & ~all->found)
        all->found |= found;
}

static int packing_threads(const bmx_plan *p)
{
    const size_t k = p->mixture->k, d = p->mixture->d;
    const size_t cost =
        VALUE_COST * k * (p->parameter_bytes / p->real + (p->task.whitens ? d * d / 2 : 0));
    return bmx_thread_count(p->session->compute, k, (double)cost);
}

bool bmx_pack_model(bmx_plan *p, char *staged)
{
    const bmx_mixture *m = p->mixture;
    bmx_task *t = &p->task;
    t->offset = common_offset(m);
    if (t->noisy)
        bmx_put_real(p->float64, staged + t->constants, m->k, m->log_noise - t->offset);
    memset(staged + t->pairs, 0, sizeof(uint64_t));
    memset(staged + t->alarm, 0, 2 * sizeof(uint32_t));
    if (t->whitening)
        pack_whitening(p, staged + t->whitening);
    packing all = {p, staged, 0};
    bmx_for_each(packing_threads(p), m->k, pack_one, &all);
    const int found = all.found;
    t->carry = (found & CARRIES) || p->outputs->mahalanobis;
    if (found & OUT_OF_RANGE && !p->float64)
        p->float64 = true;
    else if (found & FAR_FROM_ORIGIN)
        p->direct = true;
    else
        return true;
    return false;
}
