/* Greedy k-means++: every step is enqueued at once, and only the chosen rows come back. */
#include "backend/gpu/session.h"
#include "core/memory.h"

enum { PULSE_STEPS = 256 }; /* between reports of progress */

/* Returns whether float32 could hold the distances. */
static bool try_seeding(bmx_session *s, bool float64, size_t k, size_t trials,
                        const double *uniforms, size_t *chosen)
{
    const size_t real = float64 ? sizeof(double) : sizeof(float);
    const size_t blocks = bmx_ceil_div(s->rows->n_rows, BMX_THREADS);
    bmx_task task = bmx_session_task(s);
    task.n = (uint32_t)s->rows->n_rows;
    task.k = (uint32_t)k;
    task.pitch = (uint32_t)(blocks * BMX_THREADS);
    task.trials = (uint32_t)trials;

    size_t used = 0;
    task.indices = bmx_gpu_place(&used, (k + 1) * sizeof(uint64_t));
    task.uniforms = bmx_gpu_place(&used, k * trials * sizeof(double));
    task.candidates = bmx_gpu_place(&used, 2 * (trials + 1) * sizeof(uint64_t));
    const size_t sent = used;
    task.distances = bmx_gpu_place(&used, 2 * trials * task.pitch * real);
    task.masses = bmx_gpu_place(&used, trials * blocks * real);
    if (!bmx_session_has_quads(s, real))
        task.converted = bmx_gpu_place(&used, (size_t)task.n * task.width * real);
    bmx_session_reserve(s, used);

    char *staged = bmx_gpu_stage(s->gpu, sent);
    if (!staged)
        return true;
    *(uint64_t *)(staged + task.indices) = chosen[0];
    ((uint64_t *)(staged + task.indices))[k] = 0;
    for (size_t trial = 0; trial < trials; trial++)
        ((uint64_t *)(staged + task.candidates))[trial] = chosen[0];
    for (size_t i = 0; i < k * trials; i++)
        bmx_put_precise(s->gpu, staged + task.uniforms, i, uniforms[i]);
    bmx_gpu_send(s->gpu, BMX_MAIN_LANE, s->buffers.work, 0, sent);
    if (task.converted)
        bmx_gpu_launch(s->gpu, bmx_kernel_convert_rows, float64,
                       bmx_ceil_div((size_t)task.n * task.width / 4, BMX_THREADS), &task,
                       &s->buffers);

    for (task.step = 0; task.step < k; task.step++) {
        bmx_gpu_launch(s->gpu, bmx_kernel_seed_measure, float64,
                       blocks * bmx_ceil_div(trials, BMX_SEED_TRIALS), &task, &s->buffers);
        bmx_gpu_launch(s->gpu, bmx_kernel_seed_choose, float64, trials, &task, &s->buffers);
        if ((task.step + 1) % PULSE_STEPS == 0)
            bmx_session_pulse(s);
    }
    const uint64_t *found =
        bmx_gpu_fetch(s->gpu, s->buffers.work, task.indices, (k + 1) * sizeof *found);
    for (size_t j = 0; found && j < k; j++)
        chosen[j] = found[j];
    return !found || !found[k];
}

/* float64 has room for the squares of any float32 rows, but is far slower on most cards. */
static bmx_status seed_resident(bmx_session *s, size_t k, size_t trials, const double *uniforms,
                                size_t *chosen)
{
    const bool float64 = s->rows->dtype == BMX_FLOAT64;
    if (!try_seeding(s, float64, k, trials, uniforms, chosen) && !float64 && s->gpu->has_float64)
        try_seeding(s, true, k, trials, uniforms, chosen);
    return s->gpu->status;
}

bmx_status bmx_session_seed(bmx_session *s, size_t k, size_t trials, const double *uniforms,
                            size_t *chosen)
{
    if (!s->slot_rows)
        return seed_resident(s, k, trials, uniforms, chosen);
    /* The rows are a sample that is read k times, so it must not stream. */
    bmx_session *whole = NULL;
    bmx_status status = bmx_session_open(s->gpu->index, s->rows, s->compute, true, &whole);
    if (status == BMX_OK) {
        status = seed_resident(whole, k, trials, uniforms, chosen);
        bmx_session_close(whole);
    }
    return status;
}
