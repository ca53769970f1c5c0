/* Takes the rows a batch at a time, through an evaluation and then kernels/gradient.cl. */
#include "backend/gpu/gradient.h"

#include "backend/gpu/plan.h"
#include "backend/gpu/precision.h"
#include "core/error.h"

typedef struct {
    bmx_session *session;
    const bmx_mixture *mixture;
    const bmx_gradient *gradient;
    bool float64;
    size_t real; /* bytes in the type that the kernels compute in */
    size_t most; /* rows in a batch */
    size_t model_end, table;
    bmx_task task;
} layout;

static bool needs_float64(const bmx_session *s, const bmx_mixture *m)
{
    const size_t step = bmx_diagonal_step(m->covariance, m->d);
    for (size_t j = 0; j < m->k; j++) {
        const double *factor = m->factors + bmx_covariance_offset(m->covariance, m->d, j);
        for (size_t a = 0; a < m->d; a++)
            if (!bmx_float32_holds_column(factor[a * step], m->means[j * m->d + a]))
                return true;
    }
    return bmx_any_device_needs_float64(s->rows, &(bmx_pass){0}, m);
}

static size_t count_precisions(const bmx_mixture *m)
{
    return m->covariance == BMX_TIED ? m->d * m->d
                                     : bmx_covariance_offset(m->covariance, m->d, m->k);
}

/* Returns the size of the work buffer. An evaluation writes from the start of a buffer, so the
 * responsibilities come first. */
static size_t lay_out(layout *l)
{
    const bmx_session *s = l->session;
    const bmx_mixture *m = l->mixture;
    bmx_task *t = &l->task;
    const size_t k = m->k, d = m->d, result = bmx_result_size(t), factors = k * m->n_factors;
    const size_t per_row = (k + d) * result + (k + 1) * sizeof(uint32_t) + factors * l->real +
                           s->stride * t->item_size;
    const size_t n = l->most =
        bmx_min(s->rows->n_rows, bmx_max(1, bmx_max(s->budget, s->large_budget) / per_row));
    t->k = (uint32_t)k;
    t->n_factors = (uint32_t)m->n_factors;
    t->triangular = bmx_is_matrix(m->covariance);
    t->factor_step = (uint32_t)bmx_covariance_offset(m->covariance, d, 1);
    t->diagonal_step = (uint32_t)bmx_diagonal_step(m->covariance, d);
    size_t used = 0;
    bmx_gpu_place(&used, n * k * result);
    t->cuts = bmx_gpu_place(&used, k * l->real);
    t->centres = bmx_gpu_place(&used, 2 * k * d * l->real);
    t->parameters = bmx_gpu_place(&used, count_precisions(m) * l->real);
    t->factors = bmx_gpu_place(&used, factors * d * l->real);
    l->model_end = used;
    t->members = bmx_gpu_place(&used, n * (k + 1) * sizeof(uint32_t));
    t->projected = bmx_gpu_place(&used, n * factors * l->real);
    l->table = bmx_gpu_place(&used, s->rows->on_device ? 0 : n * d * result);
    return used;
}

static void put_reals(const layout *l, char *to, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bmx_put_real(l->float64, to, i, values[i]);
}

static void send_model(const layout *l)
{
    const bmx_mixture *m = l->mixture;
    const bmx_task *t = &l->task;
    const size_t start = t->cuts, means = m->k * m->d;
    char *staged = bmx_gpu_stage(l->session->gpu, l->model_end - start);
    if (!staged)
        return;
    char *centres = staged + (t->centres - start);
    put_reals(l, staged, l->gradient->floors, m->k);
    put_reals(l, centres, m->means, means);
    for (size_t i = 0; i < means; i++)
        bmx_put_real(l->float64, centres, means + i,
                     m->means[i] - bmx_to_real(l->float64, m->means[i]));
    put_reals(l, staged + (t->parameters - start), l->gradient->precisions, count_precisions(m));
    put_reals(l, staged + (t->factors - start), m->projections, means * m->n_factors);
    bmx_gpu_send(l->session->gpu, BMX_MAIN_LANE, l->session->buffers.work, start,
                 l->model_end - start);
}

static void sum_terms(const layout *l, const bmx_walk *w)
{
    bmx_session *s = l->session;
    bmx_task t = l->task;
    bmx_buffers buffers = s->buffers;
    const size_t result = bmx_result_size(&t), count = w->n * t.d;
    buffers.out = s->rows->on_device ? l->gradient->out : buffers.work;
    t.first_out = s->rows->on_device ? w->first * t.d : l->table / result;
    bmx_gpu_launch(s->gpu, bmx_kernel_list_terms, l->float64, bmx_ceil_div(w->n, BMX_THREADS), &t,
                   &buffers);
    bmx_gpu_launch(s->gpu, bmx_kernel_sum_terms, l->float64, bmx_ceil_div(count, BMX_THREADS), &t,
                   &buffers);
    if (!s->rows->on_device)
        bmx_session_read(s, l->table, count * result,
                         (char *)l->gradient->out + w->first * t.d * result);
}

/* A second session, which borrows the device, evaluates a copy of each batch: a cl_mem cannot
 * point into the middle of another. */
static bmx_status run_batches(layout *l)
{
    bmx_session *s = l->session;
    const size_t item = l->task.item_size;
    void *copy = bmx_gpu_alloc(s->gpu, l->most * s->stride * item, "a batch of rows");
    bmx_rows batch = *s->rows;
    batch.data = copy;
    batch.stride = s->stride;
    batch.on_device = true;
    bmx_session scoring = {.gpu = s->gpu,
                           .rows = &batch,
                           .compute = s->compute,
                           .buffers.rows = copy,
                           .checked = true};
    const bmx_outputs outputs = {.responsibilities = s->buffers.work};
    bmx_status status = s->gpu->status;
    for (bmx_walk w = {.most = l->most}; status == BMX_OK && bmx_session_next(s, &w, &l->task);) {
        batch.n_rows = w.n;
        bmx_gpu_copy(s->gpu, copy, 0, s->buffers.rows, l->task.source,
                     ((w.n - 1) * s->stride + batch.n_columns) * item);
        status = bmx_session_await_rows(&scoring);
        if (status == BMX_OK)
            status = bmx_session_evaluate(&scoring, l->mixture, &outputs, NULL);
        if (status == BMX_OK)
            sum_terms(l, &w);
    }
    bmx_gpu_free(s->gpu, scoring.buffers.work);
    bmx_gpu_free(s->gpu, copy);
    return status == BMX_OK ? s->gpu->status : status;
}

bmx_status bmx_session_gradient(bmx_session *s, const bmx_mixture *mixture,
                                const bmx_gradient *gradient)
{
    if (mixture->df)
        return bmx_fail(BMX_ERR_DEVICE,
                        "%s has no kernel for the gradient of Student-t components; use the CPU",
                        s->gpu->name);
    /* Where float64 is needed and lacking, the evaluation says so. */
    const bool float64 = s->gpu->has_float64 && needs_float64(s, mixture);
    layout l = {.session = s,
                .mixture = mixture,
                .gradient = gradient,
                .float64 = float64,
                .real = float64 ? sizeof(double) : sizeof(float),
                .task = bmx_session_task(s)};
    if (s->rows->on_device)
        bmx_gpu_check(s->gpu, gradient->out,
                      s->rows->n_rows * mixture->d * bmx_result_size(&l.task), "gradient");
    BMX_TRY(bmx_session_check(s));
    bmx_session_reserve(s, lay_out(&l));
    send_model(&l);
    BMX_TRY(run_batches(&l));
    bmx_gpu_fetch(s->gpu, s->buffers.work, 0, 1); /* which waits */
    return s->gpu->status;
}
