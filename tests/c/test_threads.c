/* The pool of threads. The program is linked with --wrap for pthread_create(). */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/linalg.h"
#include "core/threads.h"
#include "support.h"

typedef int create_fn(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
create_fn __real_pthread_create, __wrap_pthread_create;

static enum { STARTS, FAILS, NEVER_RUNS } fate;

static void *idle(void *unused)
{
    pause();
    return unused;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    if (fate == FAILS)
        return EAGAIN;
    return __real_pthread_create(thread, attributes, fate == STARTS ? run : idle, argument);
}

enum { ITEMS = 1000, THREADS = 70 };

typedef struct {
    atomic_int visits[ITEMS], users[THREADS];
    size_t threads, first_reported;
    atomic_bool faulty;
} tally;

static bool count_visit(void *context, size_t i, size_t thread)
{
    tally *t = context;
    if (thread >= t->threads || t->users[thread]++ > 0)
        t->faulty = true;
    t->visits[i]++;
    t->users[thread]--;
    return i >= t->first_reported;
}

static void *run_loops(void *faults)
{
    static const size_t counts[] = {0, 1, 2, 63, 64, 65, ITEMS}, threads[] = {1, 2, 3, THREADS};
    for (size_t round = 0; round < 20 * COUNT(counts) * COUNT(threads); round++) {
        const size_t count = counts[round % COUNT(counts)];
        tally t = {.threads = threads[round % COUNT(threads)], .first_reported = round % 90};
        const size_t first = bmx_visit_all((int)t.threads, count, count_visit, &t);
        bool faulty = t.faulty || first != (t.first_reported < count ? t.first_reported : SIZE_MAX);
        for (size_t i = 0; i < ITEMS; i++)
            faulty |= t.visits[i] != (i < count);
        *(atomic_int *)faults += faulty;
    }
    return faults;
}

static void several_callers_each_have_every_item_done_once(void **state)
{
    (void)state;
    atomic_int faults = 0;
    pthread_t callers[3];
    for (size_t i = 0; i < COUNT(callers); i++)
        assert_int_equal(pthread_create(&callers[i], NULL, run_loops, &faults), 0);
    for (size_t i = 0; i < COUNT(callers); i++)
        pthread_join(callers[i], NULL);
    assert_int_equal(faults, 0);
}

/* Item 0 lasts until item 1 has begun, which takes a second thread. */
static bool meet(void *context, size_t i, size_t thread)
{
    (void)thread;
    atomic_bool *begun = context;
    if (i == 1)
        *begun = true;
    for (double since = 0; !*begun;)
        bmx_wait(&since);
    return i == 1;
}

static void sleeping_workers_wake_and_a_report_stops_ordered_work(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++, usleep(100 * (unsigned)round)) {
        size_t reported = 0;
        atomic_bool begun = false;
        assert_ok(bmx_visit_in_order(THREADS, SIZE_MAX / 2, meet, &begun, &(bmx_compute){0},
                                     &(double){0}, &reported));
        assert_int_equal(reported, 1);
    }
}

static double fit_on(size_t threads, const bmx_rows *rows)
{
    bmx_fit_options options = options_for(8, BMX_FULL);
    options.max_iter = 3;
    const bmx_compute compute = {.size = sizeof compute, .n_threads = threads};
    bmx_model *model = NULL;
    assert_ok(bmx_fit(rows, &options, &compute, &model, NULL));
    const double mean = parameters_of(model).means[0];
    bmx_model_free(model);
    return mean;
}

/* A forked child starts with no workers. */
static void a_fit_needs_no_worker_to_start_or_to_run(void **state)
{
    (void)state;
    double *data = known_rows(50000);
    const bmx_rows rows = rows_of(data, 50000, 2);
    const double expected = fit_on(4, &rows);
    for (int chosen = STARTS; chosen <= NEVER_RUNS; chosen++) {
        if (fork() == 0) {
            fate = chosen;
            alarm(60);
            _exit(fit_on(4, &rows) != expected);
        }
        int status = -1;
        wait(&status);
        assert_int_equal(status, 0);
    }
    free(data);
}

enum { WIDE = 300 };

static bool factors(void *matrix, size_t i, size_t thread)
{
    (void)i;
    (void)thread;
    double *upper = malloc(sizeof(double[WIDE][WIDE]));
    const bool done = bmx_cholesky(matrix, WIDE, upper);
    free(upper);
    return done;
}

static int cancel(const bmx_progress *progress, void *calls)
{
    (void)progress;
    return ++*(int *)calls;
}

static void a_cancellation_stops_factorisations_on_every_thread(void **state)
{
    (void)state;
    static double identity[WIDE][WIDE];
    for (size_t a = 0; a < WIDE; a++)
        identity[a][a] = 1;
    int calls = 0;
    const bmx_compute compute = {.progress = cancel, .context = &calls};
    bmx_interruptible stretch;
    bmx_begin_interruptible(&stretch, &compute);
    stretch.last_pulse = -1; /* so that one is due */
    assert_false(factors(identity, 0, 0));
    assert_int_equal(bmx_visit_all(THREADS, ITEMS, factors, identity), SIZE_MAX);
    assert_refused(bmx_end_interruptible(&stretch, BMX_OK), BMX_ERR_CANCELLED, "cancelled");
    assert_int_equal(calls, 1);
    assert_int_equal(bmx_visit_all(THREADS, 4, factors, identity), 0);
}

int main(void)
{
    alarm(300);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fit_needs_no_worker_to_start_or_to_run),
        cmocka_unit_test(several_callers_each_have_every_item_done_once),
        cmocka_unit_test(sleeping_workers_wake_and_a_report_stops_ordered_work),
        cmocka_unit_test(a_cancellation_stops_factorisations_on_every_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
