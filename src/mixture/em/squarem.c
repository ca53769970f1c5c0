#include "mixture/em/squarem.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/covariance.h"

/* With a = 1 the candidate is the third model, so a step up to this is not worth a pass. */
static const double SHORTEST_STEP = 1.2;

typedef struct {
    double r, v; /* squared */
} lengths;

static void add_length(lengths *sum, double first, double second, double third, double scale)
{
    const double r = (second - first) * scale, v = (third - second) * scale - r;
    sum->r += r * r;
    sum->v += v * v;
}

/* Lengths are in each component's own deviations, so that no column's unit matters. */
static double step_length(const bmx_model *a, const bmx_model *b, const bmx_model *c,
                          double *scales)
{
    const size_t d = c->d;
    const bmx_mixture view = bmx_model_view(c);
    lengths sum = {0};
    for (size_t j = 0; j < c->k; j++) {
        const double root = sqrt(c->weights[j]);
        add_length(&sum, a->weights[j], b->weights[j], c->weights[j], 1 / root);
        for (size_t x = 0, i = j * d; x < d; x++, i++) {
            scales[x] = 1 / sqrt(bmx_variance(&view, j, x));
            add_length(&sum, a->means[i], b->means[i], c->means[i], root * scales[x]);
        }
        size_t i = bmx_covariance_offset(c->covariance, d, j);
        const bool matrix = bmx_is_matrix(c->covariance);
        for (size_t x = 0; x < (c->covariance == BMX_SPHERICAL ? 1 : d); x++)
            for (size_t y = matrix ? 0 : x; y < (matrix ? d : x + 1); y++, i++)
                add_length(&sum, a->covariances[i], b->covariances[i], c->covariances[i],
                           root * scales[x] * scales[y] * M_SQRT1_2);
    }
    return sqrt(sum.r / sum.v);
}

static void extrapolate(const double *a, const double *b, const double *c, size_t count,
                        double step, double *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] + step * (2 * (b[i] - a[i]) + step * ((c[i] - b[i]) - (b[i] - a[i])));
}

/* False if the candidate is no mixture. */
static bool make_candidate(const bmx_squarem *s, const bmx_model *third, bmx_model *out)
{
    const bmx_model *first = s->earlier[0], *second = s->earlier[1];
    const size_t k = out->k, d = out->d;
    extrapolate(first->weights, second->weights, third->weights, k, s->step, out->weights);
    for (size_t j = 0; j < k; j++)
        if (!(out->weights[j] > 0))
            return false;
    extrapolate(first->means, second->means, third->means, k * d, s->step, out->means);
    extrapolate(first->covariances, second->covariances, third->covariances,
                bmx_covariance_count(out->covariance, k, d), s->step, out->covariances);
    return bmx_model_complete(out, s->scratch);
}

static bool propose(bmx_accelerator *self, bmx_em *em)
{
    bmx_squarem *s = (bmx_squarem *)self;
    bmx_model_swap(&em->spare, s->earlier + s->n_earlier);
    s->n_earlier = (s->n_earlier + 1) % 2;
    if (s->n_earlier == 1)
        return false;
    s->step = step_length(s->earlier[0], s->earlier[1], em->model, s->scratch);
    s->step = s->step > s->longest_step ? s->longest_step : s->step;
    while (s->step > SHORTEST_STEP && !make_candidate(s, em->model, em->spare))
        s->step = (s->step + 1) / 2;
    return s->step > SHORTEST_STEP;
}

static void hear(bmx_accelerator *self, bool accepted)
{
    bmx_squarem *s = (bmx_squarem *)self;
    if (!accepted)
        s->longest_step = fmax(s->step / 4, 2);
    else if (s->step == s->longest_step)
        s->longest_step *= 4;
}

bmx_status bmx_squarem_open(bmx_squarem *s, const bmx_model *m, double longest_step)
{
    *s = (bmx_squarem){{propose, hear},
                       longest_step,
                       .scratch =
                           bmx_alloc(bmx_max(bmx_covariance_scratch(m), m->d), sizeof(double))};
    bmx_status status = s->scratch ? BMX_OK : bmx_fail_memory("the fit");
    for (size_t i = 0; status == BMX_OK && i < 2; i++)
        status = bmx_model_alloc_as(m->form, m->k, m->d, s->earlier + i);
    return status;
}

void bmx_squarem_close(bmx_squarem *s)
{
    bmx_model_free(s->earlier[0]);
    bmx_model_free(s->earlier[1]);
    free(s->scratch);
}
