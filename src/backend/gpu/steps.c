/* A sweep's steps, all enqueued at once. The host packs the first model, and reads the running sums
 * at the end. */
#include "backend/gpu/copies.h"
#include "backend/gpu/plan.h"
#include "core/error.h"

enum {
    PULSE_STEPS = 16,  /* between reports of progress */
    STATE_DIVISOR = 8, /* what the steps keep may take the memory over this */
};

/* A step need not be exact, so a float32 sweep goes on well past where a pass would not. */
static const double MOST_FLOAT32_CONDITION = 2 * BMX_MAX_FLOAT32_CONDITION;

void bmx_lay_out_steps(bmx_plan *p, size_t *used)
{
    bmx_task *t = &p->task;
    const size_t k = t->k, d = t->d, size = sizeof(double);
    const size_t second = bmx_second_count(p->mixture->covariance, k, d);
    t->stepper = bmx_gpu_place(used, sizeof(bmx_stepper));
    t->shares = bmx_gpu_place(used, k * size);
    t->added_variances = bmx_gpu_place(used, d * size);
    t->running_counts = bmx_gpu_place(used, k * size);
    t->running_means = bmx_gpu_place(used, k * d * size);
    t->running_second = bmx_gpu_place(used, second * size);
    t->floors = p->steps->floors ? bmx_gpu_place(used, k * d * size) : 0;
    t->lengths = bmx_gpu_place(used, k * size);
    t->trail = bmx_gpu_place(used, (k + k * d + second) * size);
    t->scratch = bmx_gpu_place(used, 2 * (second + (t->triangular ? 2 * k * d : 0)) * size);
}

static void send_state(const bmx_plan *p)
{
    const bmx_session *s = p->session;
    const bmx_task *t = &p->task;
    const bmx_sums *sums = p->sums;
    const size_t k = t->k, d = t->d, size = sizeof(double), small = t->running_means - t->stepper;
    char *staged = bmx_gpu_stage(s->gpu, small);
    if (!staged)
        return;
    memset(staged, 0, small);
    *(bmx_stepper *)staged = (bmx_stepper){
        p->steps->rule, .most_condition = p->float64 ? INFINITY : MOST_FLOAT32_CONDITION};
    for (size_t j = 0; j < k; j++)
        ((double *)(staged + t->shares - t->stepper))[j] = exp(p->mixture->log_weights[j]);
    if (p->steps->added)
        memcpy(staged + t->added_variances - t->stepper, p->steps->added, d * size);
    memcpy(staged + t->running_counts - t->stepper, sums->counts, k * size);
    void *work = s->buffers.work;
    bmx_gpu_send(s->gpu, BMX_MAIN_LANE, work, t->stepper, small);
    bmx_gpu_upload(s->gpu, s->compute, work, t->running_means, sums->centres, k * d * size);
    bmx_gpu_upload(s->gpu, s->compute, work, t->running_second, sums->second,
                   bmx_second_count(sums->covariance, k, d) * size);
    if (t->floors)
        bmx_gpu_upload(s->gpu, s->compute, work, t->floors, p->steps->floors, k * d * size);
}

/* Waits for the steps. Returns false if one raised an alarm, or the device failed. */
static bool read_state(const bmx_plan *p)
{
    bmx_session *s = p->session;
    const bmx_task *t = &p->task;
    bmx_sums *sums = p->sums;
    const size_t k = t->k, d = t->d, size = sizeof(double);
    const char *fetched =
        bmx_gpu_fetch(s->gpu, s->buffers.work, t->alarm, t->running_means - t->alarm);
    if (!fetched || *(const uint64_t *)fetched)
        return false;
    sums->log_likelihood = ((const bmx_stepper *)(fetched + t->stepper - t->alarm))->log_likelihood;
    memcpy(sums->counts, fetched + t->running_counts - t->alarm, k * size);
    bmx_session_read(s, t->running_means, k * d * size, sums->centres);
    bmx_session_read(s, t->running_second, bmx_second_count(sums->covariance, k, d) * size,
                     sums->second);
    return true;
}

static void enqueue_steps(bmx_plan *p)
{
    bmx_session *s = p->session;
    bmx_task *t = &p->task;
    /* The first batch has shown whether the screen pays. */
    t->most_candidates = 0;
    for (size_t i = 0; i < p->steps->laps * p->steps->n_steps && s->gpu->status == BMX_OK; i++) {
        if (i > 0) {
            t->step = (uint32_t)i;
            t->batch = i % p->steps->n_steps;
            bmx_session_take_batch(s, t->batch);
            bmx_enqueue_batches(p);
        }
        bmx_gpu_launch(s->gpu, bmx_kernel_step_weights, p->float64, 1, t, &s->buffers);
        bmx_gpu_launch(s->gpu, t->triangular ? bmx_kernel_step_matrix : bmx_kernel_step_diagonal,
                       p->float64, t->k, t, &s->buffers);
        if ((i + 1) % PULSE_STEPS == 0)
            bmx_session_pulse(s);
    }
}

bmx_status bmx_session_take_steps(bmx_session *s, const bmx_mixture *mixture,
                                  const bmx_steps *steps, bmx_sums *running, bool *taken)
{
    const size_t second = bmx_second_count(mixture->covariance, mixture->k, mixture->d);
    *taken = false;
    if (!s->gpu->has_float64 || 4 * second * sizeof(double) > s->gpu->memory / STATE_DIVISOR)
        return BMX_OK;
    BMX_OWNED double *floors = bmx_alloc(mixture->k, sizeof *floors);
    if (!floors)
        return bmx_fail_memory("a sweep");
    for (size_t j = 0; j < mixture->k; j++)
        floors[j] = fmax(steps->rule.negligible * exp(mixture->log_weights[j]), BMX_LOWEST_FLOOR);
    bmx_plan plan = {.mixture = mixture,
                     .outputs = &(bmx_outputs){0},
                     .pass = &(bmx_pass){.floors = floors},
                     .sums = running,
                     .steps = steps,
                     .waits = true};
    BMX_TRY(bmx_session_open_batch(s, steps->dealing, 0, &plan.session));
    const bmx_status status = bmx_enqueue_pass(&plan);
    if (status == BMX_OK) {
        send_state(&plan);
        enqueue_steps(&plan);
        *taken = read_state(&plan);
    }
    bmx_session_close(plan.session);
    return status == BMX_OK ? s->gpu->status : status;
}
