/* Let F be a step on all the rows, and G one on the sample. After an exact step from a model m, the
 * surrogate G(x) + F(m) - G(m) equals F at m, and nearly shares its slope. So iterating it leads
 * close to F's fixed point, with none of the noise of a sweep, and each exact pass corrects it. */
#include "mixture/em/surrogate.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/em/e_step.h"
#include "mixture/em/extrapolate.h"
#include "mixture/model/precision.h"

enum {
    ROWS_FOR_EACH = 16,       /* of the sample's, at least, in the table */
    MOST_VALUES = 1 << 20,    /* in the sample, which the start's has made room for */
    ROWS_FOR_PARAMETER = 200, /* with fewer, its slope is too far off */
    FEWEST_ROWS = 8192,       /* and with fewer, its steps cost too much beside their rows */
    ROWS_FOR_COLUMN = 16,     /* in each component */
};

/* The reach is the number of steps on the sample. Its slope is least sure in the slowest
 * directions, so that starts low, and grows while candidates are accepted. */
static const double SHORTEST_REACH = 4, FIRST_REACH = 8, LONGEST_REACH = 64;

size_t bmx_surrogate_size(const bmx_em *em)
{
    const bmx_job *job = em->job;
    const size_t size =
        bmx_min(job->n_positive / ROWS_FOR_EACH, MOST_VALUES / bmx_sampled_width(job));
    const size_t least =
        bmx_max(ROWS_FOR_PARAMETER * bmx_model_n_parameters(em->model), FEWEST_ROWS);
    /* A prior would weigh more in the sample, and a GPU's exact pass is sooner done. */
    const bool suits = !em->m_step->adopt && !job->groups && !bmx_names_a_gpu(job->compute.device);
    return suits && size >= least ? size : 0;
}

bool bmx_suits_surrogate(const bmx_em *em)
{
    const bmx_model *m = em->model;
    const double size = (double)bmx_surrogate_size(em);
    bool suits = size > 0;
    for (size_t j = 0; j < m->k; j++)
        suits &= m->weights[j] * size >= ROWS_FOR_COLUMN * (double)m->d;
    return suits;
}

static bmx_status step(bmx_em *em)
{
    const bmx_mixture mixture = bmx_model_view(em->model);
    const bmx_e_step_mode mode = {.float64 = bmx_model_needs_float64(em->model)};
    BMX_TRY(bmx_e_step(em->job, &mixture, mode, em->stats));
    return bmx_em_maximize(em, em->stats);
}

typedef struct {
    bmx_em em;
    bmx_model *first, *previous; /* G(m), and G of the iterate before */
} iteration;

static void close_iteration(iteration *it)
{
    bmx_em_close(&it->em);
    bmx_model_free(it->first);
    bmx_model_free(it->previous);
}

static bmx_status iterate(const bmx_acceleration *a, bmx_em *em)
{
    BMX_SCOPED(close_iteration) iteration it = {0};
    BMX_TRY(bmx_model_copy(a->earlier[0], &it.em.model));
    BMX_TRY(bmx_em_open(&it.em, a->sample, em->m_step, it.em.model));
    BMX_TRY(step(&it.em));
    BMX_TRY(bmx_model_copy(it.em.model, &it.first));
    BMX_TRY(bmx_model_copy(it.em.model, &it.previous));
    bmx_model_assign(it.em.model, em->model);
    const size_t n_steps = (size_t)a->reach;
    for (size_t t = 0; t < n_steps; t++) {
        BMX_TRY(step(&it.em));
        const double momentum = t + 1 < n_steps ? (double)t / (double)(t + 3) : 0;
        BMX_TRY(bmx_extrapolate(&it.em, 3, (bmx_model *[]){it.first, em->model, it.previous},
                                (double[]){1, -1, momentum}, BMX_LEAST_KEPT));
        bmx_model_swap(&it.previous, &it.em.model);
        bmx_model_swap(&it.em.model, &it.em.spare);
    }
    bmx_model_assign(em->spare, it.em.model);
    return BMX_OK;
}

static void hear(bmx_accelerator *self, bool accepted)
{
    bmx_acceleration *a = (bmx_acceleration *)self;
    a->reach *= accepted ? 1.25 : 1.0 / 3;
    if (accepted)
        bmx_model_swap(a->earlier, a->earlier + 1);
}

/* earlier[0] is the model that the latest step started from. Just after the other accelerator it
 * may not be, and then one candidate is wasted. */
static bmx_status propose(bmx_accelerator *self, bmx_em *em, bool *proposes)
{
    bmx_acceleration *a = (bmx_acceleration *)self;
    if (!bmx_suits_surrogate(em)) {
        self->hear = a->ordinary.hear;
        return a->ordinary.propose(self, em, proposes);
    }
    self->hear = hear;
    a->reach = a->n_earlier ? fmin(a->reach, LONGEST_REACH) : FIRST_REACH;
    const bool tries = a->n_earlier && a->reach >= SHORTEST_REACH;
    const bmx_status status = tries ? iterate(a, em) : BMX_OK;
    *proposes = tries && status == BMX_OK;
    bmx_model_assign(a->earlier[*proposes], *proposes ? em->spare : em->model);
    a->reach = fmax(a->reach, SHORTEST_REACH);
    a->n_earlier = 1;
    return status == BMX_ERR_NOT_POSITIVE_DEFINITE ? BMX_OK : status;
}

void bmx_use_surrogate(bmx_acceleration *a, const bmx_job *sample)
{
    a->sample = sample;
    a->ordinary = a->accelerator;
    a->accelerator.propose = propose;
}
