/* bmx_select(): what only a C caller sees. */
#include <pthread.h>

#include "support.h"

static bmx_candidate candidate_of(const bmx_selection *selection, size_t rank)
{
    bmx_candidate candidate = {.size = sizeof candidate};
    assert_ok(bmx_selection_candidate(selection, rank, &candidate));
    return candidate;
}

static void defaults_find_the_known_model(void **state)
{
    (void)state;
    enum { N = 400 };
    double *data = known_rows(N), likelihood;
    const bmx_rows rows = rows_of(data, N, 2);
    bmx_selection *selection = NULL;
    assert_ok(bmx_select(&rows, NULL, NULL, &selection));
    assert_int_equal(bmx_selection_count(selection), 36);
    bmx_candidate best = candidate_of(selection, 0);
    assert_true(best.n_components == 2 && best.covariance == BMX_DIAG && !best.flaw);
    assert_near(parameters_of(best.model).weights[0], 0.75, 0.06);
    assert_ok(bmx_log_likelihood(best.model, &rows, NULL, &likelihood, NULL));
    assert_near(best.bic, -2 * likelihood + 9 * log(N), 1e-8);
    assert_refused(bmx_selection_candidate(selection, 36, &best), BMX_ERR_ARGUMENT, "rank 36");
    bmx_selection_free(selection);
    free(data);
}

static void bad_options_leave_no_selection(void **state)
{
    (void)state;
    const bmx_rows rows = rows_of((double[]){1, 2, 4, 8}, 4, 1);
    bmx_select_options usual;
    bmx_select_options_init(&usual, sizeof usual);
    bmx_select_options bad[] = {usual, usual, usual, usual, usual, usual};
    bad[0].n_components = &(size_t){1};
    bad[1].covariances = 1U << bmx_form_count();
    bad[2].criterion = (bmx_criterion)3;
    bad[3].restarts = 0;
    bad[4].tol = NAN;
    bad[5].size = 0;
    bmx_selection *selection = NULL;
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_refused(bmx_select(&rows, bad + i, NULL, &selection), BMX_ERR_ARGUMENT, NULL);
    assert_refused(bmx_select(NULL, NULL, NULL, &selection), BMX_ERR_ARGUMENT, "rows");
    assert_refused(bmx_select(&rows, NULL, NULL, NULL), BMX_ERR_ARGUMENT, "selection");
    assert_null(selection);
    assert_int_equal(bmx_selection_count(NULL), 0);
    bmx_selection_free(NULL);
}

typedef struct {
    pthread_t caller;
    int calls;
    bool strayed;
} witness;

static int cancel_at_second_call(const bmx_progress *progress, void *context)
{
    witness *w = context;
    w->strayed |= !pthread_equal(w->caller, pthread_self()) || !(progress->done < 1);
    return ++w->calls == 2;
}

static void cancelling_comes_from_the_calling_thread(void **state)
{
    (void)state;
    enum { N = 4000 };
    double *data = known_rows(N);
    const bmx_rows rows = rows_of(data, N, 2);
    bmx_select_options endless;
    bmx_select_options_init(&endless, sizeof endless);
    endless.tol = 0;
    endless.max_iter = SIZE_MAX;
    for (size_t threads = 1; threads <= 4; threads += 3) {
        witness w = {.caller = pthread_self()};
        const bmx_compute compute = {sizeof compute, NULL, threads, cancel_at_second_call,
                                     .context = &w};
        bmx_selection *selection = NULL;
        assert_refused(bmx_select(&rows, &endless, &compute, &selection), BMX_ERR_CANCELLED, NULL);
        assert_true(!selection && w.calls == 2 && !w.strayed);
    }
    free(data);
}

typedef struct {
    bmx_rows rows;
    size_t n_reads, cancelled_read;
} quitter;

static bmx_status read_or_cancel(size_t block, bmx_rows *rows, void *context)
{
    (void)block;
    quitter *q = context;
    *rows = q->rows;
    return ++q->n_reads == q->cancelled_read ? BMX_ERR_CANCELLED : BMX_OK;
}

static void a_source_can_cancel_at_any_read(void **state)
{
    (void)state;
    enum { N = 50 };
    double *data = known_rows(N);
    bmx_select_options options;
    bmx_select_options_init(&options, sizeof options);
    options.n_components = &(size_t){1};
    options.n_counts = 1;
    bmx_selection *selection = NULL;
    for (size_t read = 1; !selection; read++) {
        quitter q = {rows_of(data, N, 2), .cancelled_read = read};
        const bmx_source source = {sizeof source, 1, read_or_cancel, .context = &q};
        const bmx_rows rows = {.size = sizeof rows, .n_columns = 2, .source = &source};
        const bmx_status status = bmx_select(&rows, &options, NULL, &selection);
        assert_int_equal(status, q.n_reads < read ? BMX_OK : BMX_ERR_CANCELLED);
    }
    bmx_selection_free(selection);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_find_the_known_model),
        cmocka_unit_test(bad_options_leave_no_selection),
        cmocka_unit_test(cancelling_comes_from_the_calling_thread),
        cmocka_unit_test(a_source_can_cancel_at_any_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
