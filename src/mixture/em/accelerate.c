#include "mixture/em/accelerate.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"

bmx_status bmx_acceleration_open(bmx_acceleration *a, const bmx_model *m, double reach)
{
    *a = (bmx_acceleration){m->k < BMX_MANY_COMPONENTS ? bmx_squarem : bmx_momentum, reach,
                            .scratch = bmx_alloc(m->d, sizeof(double))};
    if (!a->scratch)
        return bmx_fail_memory("the fit");
    for (size_t i = 0; i < 2; i++)
        BMX_TRY(bmx_model_alloc_as(m->form, m->k, m->d, a->earlier + i));
    return BMX_OK;
}

void bmx_acceleration_close(bmx_acceleration *a)
{
    bmx_model_free(a->earlier[0]);
    bmx_model_free(a->earlier[1]);
    free(a->scratch);
}
