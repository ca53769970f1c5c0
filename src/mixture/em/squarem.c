/* SQUAREM (Varadhan and Roland, 2008), as an accelerator. From a model and the next two, with r the
 * first step and v the change of step, its candidate is model + 2 a r + a^2 v, for a = |r| / |v|.
 * The reach is the limit on a. */
#include "mixture/em/accelerate.h"
#include "mixture/em/extrapolate.h"
#include "mixture/model/covariance.h"

/* With a = 1 the candidate is the third model, so a step up to this is not worth a pass. */
static const double SHORTEST_STEP = 1.2;

static const double FIRST_REACH = 4;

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
    if (c->has_noise)
        add_length(&sum, a->noise_weight, b->noise_weight, c->noise_weight,
                   1 / sqrt(c->noise_weight));
    for (size_t j = 0; j < c->k; j++) {
        const double root = sqrt(fmax(c->weights[j], DBL_MIN));
        add_length(&sum, a->weights[j], b->weights[j], c->weights[j], 1 / root);
        if (c->has_df)
            add_length(&sum, 1 / a->df[j], 1 / b->df[j], 1 / c->df[j], root * (double)d);
        for (size_t x = 0, i = j * d; x < d; x++, i++) {
            scales[x] = 1 / sqrt(bmx_variance(&view, j, x));
            add_length(&sum, a->means[i], b->means[i], c->means[i], root * scales[x]);
        }
        for (size_t x = 0, count = bmx_loading_count(c), i = j * count; x < count; x++, i++)
            add_length(&sum, a->loadings[i], b->loadings[i], c->loadings[i], root * scales[x % d]);
        size_t i = bmx_covariance_offset(c->covariance, d, j);
        const bool matrix = bmx_is_matrix(c->covariance);
        for (size_t x = 0; x < (c->covariance == BMX_SPHERICAL ? 1 : d); x++)
            for (size_t y = matrix ? 0 : x; y < (matrix ? d : x + 1); y++, i++)
                add_length(&sum, a->covariances[i], b->covariances[i], c->covariances[i],
                           root * scales[x] * scales[y] * M_SQRT1_2);
    }
    return sqrt(sum.r / sum.v);
}

static bmx_status propose(bmx_accelerator *self, bmx_em *em, bool *proposes)
{
    bmx_acceleration *s = (bmx_acceleration *)self;
    if (s->n_earlier < 2) {
        bmx_model_assign(s->earlier[s->n_earlier++], em->model);
        return BMX_OK;
    }
    s->n_earlier = 0;
    s->reach = s->reach >= 2 ? s->reach : FIRST_REACH;
    const double length = step_length(s->earlier[0], s->earlier[1], em->model, s->scratch);
    const double a = s->step = length > s->reach ? s->reach : length;
    if (!(a > SHORTEST_STEP))
        return BMX_OK;
    const double steps[] = {-(1 - a) * (1 - a), -2 * a * (1 - a)};
    *proposes = true;
    return bmx_extrapolate(em, 2, s->earlier, steps, BMX_LEAST_KEPT);
}

static void hear(bmx_accelerator *self, bool accepted)
{
    bmx_acceleration *s = (bmx_acceleration *)self;
    if (!accepted)
        s->reach = fmax(s->step / 4, 2);
    else if (s->step == s->reach)
        s->reach *= 4;
}

const bmx_accelerator bmx_squarem = {propose, hear};
