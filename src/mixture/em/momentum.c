/* Nesterov's momentum, as an accelerator. After t steps without a fall, the candidate is
 * model + (t + 1) / (t + 4) (model - the one before). A fall starts it again. A run's first
 * step is mostly in directions where EM is fast, so it is not repeated. */
#include "core/error.h"
#include "mixture/em/accelerate.h"
#include "mixture/em/extrapolate.h"

static bmx_status propose(bmx_accelerator *self, bmx_em *em, bool *proposes)
{
    bmx_acceleration *a = (bmx_acceleration *)self;
    *proposes = a->n_earlier && a->reach > 0 && em->course.n_iter > 1;
    a->step = (a->reach + 1) / (a->reach + 4);
    if (*proposes)
        BMX_TRY(bmx_extrapolate(em, 1, a->earlier, &a->step, BMX_LEAST_KEPT));
    bmx_model_assign(a->earlier[0], em->model);
    a->n_earlier = 1;
    a->reach++;
    return BMX_OK;
}

static void hear(bmx_accelerator *self, bool accepted)
{
    if (!accepted)
        ((bmx_acceleration *)self)->reach = 0;
}

const bmx_accelerator bmx_momentum = {propose, hear};
