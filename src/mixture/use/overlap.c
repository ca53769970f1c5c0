#include "mixture/use/overlap.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/rows/job.h"

enum { N_ROWS = 256 };

bmx_status bmx_measure_overlap(const bmx_model *model, const bmx_compute *compute, double *overlap)
{
    int64_t sources[N_ROWS], labels[N_ROWS];
    BMX_OWNED double *values = bmx_alloc(N_ROWS, model->d * sizeof *values);
    if (!values)
        return bmx_fail_memory("the fit");
    BMX_TRY(bmx_sample(model, 0, 0, N_ROWS, values, sources));
    const bmx_rows rows = {sizeof rows, .data = values, .n_rows = N_ROWS, .n_columns = model->d};
    const bmx_compute host = {sizeof host, .n_threads = compute->n_threads};
    const bmx_mixture mixture = bmx_model_view(model);
    BMX_TRY(bmx_evaluate_copy(&rows, &host, &mixture, (bmx_outputs){.labels = labels}));
    *overlap = 0;
    for (size_t i = 0; i < N_ROWS; i++)
        *overlap += (labels[i] != sources[i]) / (double)N_ROWS;
    return BMX_OK;
}
