/* Many sets of rows against one packed model.
 *
 * All threads share each large set, and then each takes small sets whole. A set's chunks are the
 * same either way and are added in order, so the bits do not depend on the number of threads. */
#include "backend/sets.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/cpu.h"
#include "backend/cpu/session.h"
#include "core/error.h"
#include "core/threads.h"

/* Clearing and using a set's sums takes as long as scoring about this many rows. */
enum { SET_COST = 32 };

/* What one thread needs to work on a set of its own. */
typedef struct {
    bmx_task task;
    bmx_sums sums;
    void *plan;
    atomic_bool met_bad_value;
} station;

typedef struct {
    const bmx_sets *sets;
    bmx_cpu_pass pass;
    station *stations; /* [pass.threads] */
    size_t large;      /* a set with more rows than this is shared */
    bmx_status status; /* thread 0's */
} batch;

static size_t begin_set(station *s, const bmx_rows *rows)
{
    s->task.rows = rows;
    atomic_store(&s->met_bad_value, false);
    memset(s->task.turns, 0, s->task.n_turns * sizeof *s->task.turns);
    return bmx_ceil_div(rows->n_rows, s->task.chunk_rows);
}

/* Says whether the set was sound, and leaves the sums zero. A small set touches few components. */
static bool end_set(const batch *b, station *s, size_t set)
{
    const bmx_sums *sums = &s->sums;
    const bool taken =
        !atomic_load(&s->met_bad_value) && b->sets->take(set, sums, b->sets->context);
    for (size_t j = 0; j < sums->k; j++) {
        if (sums->counts[j] == 0)
            continue;
        sums->counts[j] = 0;
        memset(sums->first + j * sums->d, 0, sums->d * sizeof(double));
        memset(sums->second + j * sums->d, 0, sums->d * sizeof(double));
    }
    return taken;
}

/* Returns the first set with a fault, or the number of sets. */
static size_t share_large_sets(batch *b)
{
    bmx_kernels calibrated = *b->pass.kernels;
    calibrated.calibrate = NULL;
    bmx_cpu_pass pass = b->pass;
    pass.kernels = &calibrated;
    pass.plan = b->stations->plan;
    for (size_t set = 0; b->status == BMX_OK && set < b->sets->n_sets; set++) {
        const bmx_rows *rows = &b->sets->rows[set];
        if (rows->n_rows <= b->large)
            continue;
        pass.n_chunks = begin_set(b->stations, rows);
        b->status = bmx_cpu_execute(&pass, NULL);
        if (b->status == BMX_OK && !end_set(b, b->stations, set))
            return set;
    }
    return b->sets->n_sets;
}

/* Does a small set, and says whether it has a fault or was cancelled. */
static bool fails_alone(void *context, size_t set, size_t thread)
{
    batch *b = context;
    bmx_session *session = b->pass.session;
    station *s = &b->stations[thread];
    const bmx_rows *rows = &b->sets->rows[set];
    if (rows->n_rows == 0 || rows->n_rows > b->large)
        return false;
    for (size_t chunk = 0, count = begin_set(s, rows); chunk < count; chunk++) {
        b->pass.kernels->run(s->plan, session->scratch[thread].worker, chunk);
        if (thread == 0 &&
            (b->status = bmx_pulse(session->compute, &session->last_pulse)) != BMX_OK)
            return true;
    }
    return !end_set(b, s, set);
}

static void place_stations(batch *b, const bmx_task *task, bmx_arena *arena)
{
    const size_t k = task->sums->k, d = task->sums->d;
    b->stations = bmx_take(arena, (size_t)b->pass.threads, sizeof *b->stations);
    for (int t = 0; t < b->pass.threads; t++) {
        station s = {.task = *task,
                     .sums = *task->sums,
                     .plan = bmx_take(arena, b->pass.kernels->plan_size, 1)};
        s.task.turns = bmx_take(arena, task->n_turns, sizeof *s.task.turns);
        s.sums.counts = bmx_take(arena, k * (1 + 2 * d), sizeof(double));
        if (!b->stations)
            continue;
        memset(s.sums.counts, 0, k * (1 + 2 * d) * sizeof(double));
        s.sums.first = s.sums.counts + k;
        s.sums.second = s.sums.first + k * d;
        s.task.sums = &b->stations[t].sums;
        s.task.met_bad_value = &b->stations[t].met_bad_value;
        b->stations[t] = s;
        b->stations[t].plan = b->pass.kernels->copy(b->pass.plan, &b->stations[t].task, s.plan);
    }
}

/* The model is packed for `all`, which stands for the sets laid end to end. Whether to screen is
 * tried on the largest set. */
static bmx_status run(batch *b, bmx_session *session, bmx_task *task, const bmx_rows *largest,
                      size_t *n_done)
{
    b->status = bmx_cpu_prepare(session, task, &b->pass);
    if (b->status != BMX_OK)
        return b->status;
    task->rows = largest;
    if (b->pass.kernels->calibrate)
        b->pass.kernels->calibrate(b->pass.plan, session->scratch[0].worker);

    bmx_arena arena = {0};
    BMX_OWNED bmx_block memory = {0};
    place_stations(b, task, &arena);
    if (!bmx_arena_reserve(&arena, &memory))
        return bmx_fail_memory("the threads' sums");
    place_stations(b, task, &arena);
    b->large = bmx_max(session->rows->n_rows / (4 * (size_t)b->pass.threads), task->chunk_rows);
    const size_t end = share_large_sets(b);
    BMX_TRY(b->status);
    BMX_TRY(bmx_visit_in_order(b->pass.threads, end, fails_alone, b, session->compute,
                               &session->last_pulse, n_done));
    *n_done = bmx_min(*n_done, end);
    return b->status;
}

bmx_status bmx_cpu_e_step_sets(bmx_cpu_setup setup, const bmx_sets *sets, size_t *n_done)
{
    const bmx_mixture *m = sets->mixture;
    const bmx_rows *largest = sets->rows;
    bmx_rows all = {.dtype = largest->dtype, .n_columns = m->d, .stride = m->d};
    bmx_sums shape = {.covariance = BMX_DIAG, .k = m->k, .d = m->d};
    bmx_session *session = NULL;
    shape.centres = bmx_alloc(m->k * m->d, sizeof *shape.centres);
    bmx_status status = shape.centres ? bmx_cpu_open(setup, &all, sets->compute, false, &session)
                                      : bmx_fail_memory("the sums");
    if (status == BMX_OK) {
        for (const bmx_rows *rows = sets->rows; rows < sets->rows + sets->n_sets; rows++) {
            all.n_rows = bmx_add(all.n_rows, rows->n_rows + (rows > sets->rows ? SET_COST : 0));
            largest = rows->n_rows > largest->n_rows ? rows : largest;
        }
        memcpy(shape.centres, m->means, m->k * m->d * sizeof *shape.centres);
        bmx_task task = {.mixture = m,
                         .outputs = &(bmx_outputs){0},
                         .pass = sets->pass,
                         .sums = &shape,
                         .wants_likelihood = !sets->pass->hard};
        *n_done = sets->n_sets;
        if (largest->n_rows > 0)
            status = run(&(batch){.sets = sets}, session, &task, largest, n_done);
        bmx_cpu_backend.close(session);
    }
    free(shape.centres);
    return status;
}
