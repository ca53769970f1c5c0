/* Rows that come block by block, fits that stop and resume, and online steps. */
#include <unistd.h>

#include "support.h"

enum { N = 40000, N_BLOCKS = 6 };

static const size_t STARTS[N_BLOCKS + 1] = {0, 0, 1, 999, 999, 30000, N};

typedef struct {
    bmx_rows whole;
    size_t n_passes;
    size_t lost, doubled, shortened; /* a block that goes wrong from the second pass, or 0 */
} blocks;

static bmx_status read_block(size_t block, bmx_rows *rows, void *context)
{
    blocks *b = context;
    b->n_passes += block == N_BLOCKS - 1;
    if (block && block == b->lost)
        return BMX_ERR_IO;
    *rows = b->whole;
    rows->data = (const double *)b->whole.data + 2 * STARTS[block];
    rows->weights = b->whole.weights ? b->whole.weights + STARTS[block] : NULL;
    rows->n_rows = STARTS[block + 1] - STARTS[block];
    rows->n_rows -= block && block == b->shortened && b->n_passes > 0;
    return BMX_OK;
}

/* As other processes would: each block has a reply of its own, and the last comes first. */
static bmx_status ask_blocks(const void *request, size_t size, bmx_reply *reply, void *context)
{
    const blocks *b = context;
    bmx_status status = BMX_OK;
    for (size_t block = N_BLOCKS; status == BMX_OK && block-- > 0;) {
        bmx_rows rows;
        bmx_reply part = {0};
        const size_t as = block && block == b->doubled ? 0 : block;
        if (read_block(block, &rows, context) == BMX_OK)
            status = bmx_answer(request, size, as, &rows, NULL, &part);
        if (status == BMX_OK)
            status = bmx_reply_add(reply, part.bytes, part.size);
        bmx_reply_clear(&part);
    }
    return status;
}

static bmx_source source_of(blocks *b, bool asks)
{
    return (bmx_source){sizeof(bmx_source), N_BLOCKS, asks ? NULL : read_block,
                        asks ? ask_blocks : NULL, .context = b};
}

static bmx_rows rows_from(const bmx_source *source)
{
    return (bmx_rows){.size = sizeof(bmx_rows), .n_columns = 2, .source = source};
}

static void blocks_give_the_fit_of_the_whole(void **state)
{
    (void)state;
    double *data = known_rows(N), *weights = malloc(N * sizeof *weights);
    for (int kind = 0; kind < 12; kind++) {
        /* No weights; a few zeros; so many zeros that every other row is in the start's sample. */
        for (size_t i = 0; i < N; i++)
            weights[i] = (double)(i % (kind % 3 == 1 ? 11 : 3)) * (i < 999 ? 40 : 1);
        blocks b = {.whole = rows_of(data, N, 2)};
        b.whole.weights = kind % 3 ? weights : NULL;
        const bmx_source source = source_of(&b, kind / 4 != 1);
        const bmx_rows rows = rows_from(&source);
        bmx_fit_options options = options_for(3, (bmx_covariance)(kind % 4));
        options.start = (bmx_start)(kind / 3);
        options.max_iter = 3;
        bmx_model *got = NULL, *want = NULL;
        assert_ok(bmx_fit(&rows, &options, NULL, &got, NULL));
        assert_ok(bmx_fit(&b.whole, &options, NULL, &want, NULL));
        assert_same_model(got, want, 1e-10);

        double totals[2], wanted[2];
        assert_ok(bmx_log_likelihood(want, &rows, NULL, &totals[0], &totals[1]));
        assert_ok(bmx_log_likelihood(want, &b.whole, NULL, &wanted[0], &wanted[1]));
        assert_all_near(totals, wanted, 2, 1e-7);
        bmx_stats *stats = NULL;
        assert_ok(bmx_stats_create(want, &stats));
        assert_ok(bmx_accumulate(want, &rows, NULL, stats));
        assert_ok(bmx_stats_totals(stats, &totals[0], &totals[1], NULL));
        assert_all_near(totals, wanted, 2, 1e-7);
        bmx_stats_free(stats);
        bmx_model_free(got);
        bmx_model_free(want);
    }
    free(weights);
    free(data);
}

static void a_faulty_source_is_refused(void **state)
{
    (void)state;
    double *data = known_rows(N);
    bmx_model *model = known_model(), *fitted = NULL;
    blocks b = {.whole = rows_of(data, N, 2), .lost = 2};
    bmx_source source = source_of(&b, false);
    bmx_rows rows = rows_from(&source);
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_IO, "read block 2");
    source = source_of(&b, true);
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_ARGUMENT, "reply is from 5");
    b = (blocks){b.whole, .doubled = 2};
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_ARGUMENT, "answered twice");
    b = (blocks){b.whole, .shortened = 4};
    source = source_of(&b, false);
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_DATA, "now has 39999");
    b = (blocks){.whole = b.whole};
    rows.dtype = BMX_FLOAT32;
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_ARGUMENT,
                   "block 1: its dtype");
    rows.dtype = BMX_FLOAT64;
    data[2 * 1000 + 1] = NAN;
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_DATA,
                   "block 4: the data holds NaN at row 1, column 1");
    const bmx_outputs outputs = {.size = sizeof outputs, .log_density = data};
    assert_refused(bmx_evaluate(model, &rows, NULL, &outputs), BMX_ERR_ARGUMENT, "rows in memory");
    source.n_blocks = 0;
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_DATA, "to 0 rows");
    source.read = NULL;
    assert_refused(bmx_fit(&rows, NULL, NULL, &fitted, NULL), BMX_ERR_ARGUMENT, "read or ask");
    bmx_reply reply = {0};
    assert_refused(bmx_answer(data, 800, 0, &b.whole, NULL, &reply), BMX_ERR_FORMAT, "request");
    assert_refused(bmx_reply_add(&reply, data, 800), BMX_ERR_FORMAT, "reply");
    assert_null(fitted);
    bmx_model_free(model);
    free(data);
}

static int cancel_in_second_restart(const bmx_progress *progress, void *context)
{
    (void)context;
    return progress->restart == 1;
}

static void a_cancelled_fit_can_keep_its_best_model(void **state)
{
    (void)state;
    double *data = known_rows(200);
    const bmx_rows rows = rows_of(data, 200, 2);
    const bmx_compute compute = {.size = sizeof compute, .progress = cancel_in_second_restart};
    bmx_fit_options options = options_for(3, BMX_FULL);
    bmx_model *first = NULL, *kept = NULL;
    bmx_fit_report *report = NULL;
    assert_ok(bmx_fit(&rows, &options, NULL, &first, NULL));
    options.restarts = 5;
    assert_refused(bmx_fit(&rows, &options, &compute, &kept, NULL), BMX_ERR_CANCELLED, NULL);
    options.keep_if_cancelled = true;
    assert_ok(bmx_fit(&rows, &options, &compute, &kept, &report));
    assert_true(report->cancelled && report->restart == 0 && report->total_weight == 200);
    assert_same_model(kept, first, 0);
    bmx_fit_report_free(report);
    bmx_model_free(kept);
    bmx_model_free(first);
    free(data);
}

static int cancel_third_event(const bmx_progress *progress, void *context)
{
    return progress->event != BMX_EVENT_WORKING && ++*(int *)context % 3 == 0;
}

static void a_fit_resumes_from_anywhere_in_any_restart(void **state)
{
    (void)state;
    char path[] = "/tmp/bellmix-test-XXXXXX";
    close(mkstemp(path));
    double *data = known_rows(200);
    const bmx_rows rows = rows_of(data, 200, 2);
    int n_events = 0;
    const bmx_compute compute = {sizeof compute, .progress = cancel_third_event,
                                 .context = &n_events};
    bmx_fit_options options = options_for(6, BMX_FULL);
    options.start = BMX_START_RANDOM_ROWS;
    options.restarts = 4;
    options.tol = 1e-2;
    bmx_model *got = NULL, *want = NULL;
    bmx_fit_report *ours = NULL, *theirs = NULL;
    assert_ok(bmx_fit(&rows, &options, NULL, &want, &theirs));
    while (n_events < 900 && bmx_fit_with_checkpoint(&rows, &options, &compute, path, &got, &ours))
        assert_string_equal(bmx_last_error(), "cancelled");
    assert_in_range(n_events, 20, 899);
    assert_same_model(got, want, 0);
    assert_true(ours->restart == theirs->restart && ours->n_iter == theirs->n_iter);
    assert_true(ours->converged == theirs->converged);
    assert_all_near(ours->lower_bounds, theirs->lower_bounds, ours->n_iter, 0);
    assert_all_near(ours->column_variances, theirs->column_variances, 2, 0);
    assert_memory_equal(ours->conditions, theirs->conditions, 6);
    bmx_fit_report_free(ours);
    bmx_fit_report_free(theirs);
    bmx_model_free(got);
    bmx_model_free(want);
    unlink(path);
    free(data);
}

static void a_stream_that_forgets_nothing_gives_one_gaussians_fit(void **state)
{
    (void)state;
    double *data = known_rows(N);
    for (int kind = 0; kind < 4; kind++) {
        bmx_fit_options options = options_for(1, (bmx_covariance)kind);
        options.reg_covar = 0.01;
        options.column_names = (const char *[]){"a", "b"};
        bmx_online online;
        bmx_online_init(&online, sizeof online);
        online.learning_decay = 1;
        blocks b = {.whole = rows_of(data, N, 2)};
        bmx_model *model = NULL, *next = NULL;
        for (size_t block = 1; block < N_BLOCKS; block++) {
            bmx_rows batch;
            assert_ok(read_block(block, &batch, &b));
            assert_ok(bmx_partial_fit(model, &batch, &options, NULL, &online, &next));
            bmx_model_free(model);
            model = next;
        }
        assert_true(online.n_steps == 4 && online.total_weight == N);
        assert_string_equal(parameters_of(model).column_names[1], "b");
        assert_ok(bmx_fit(&b.whole, &options, NULL, &next, NULL));
        assert_same_model(model, next, 1e-12);
        online.learning_decay = 2;
        assert_refused(bmx_partial_fit(model, &b.whole, NULL, NULL, &online, &next),
                       BMX_ERR_ARGUMENT, "learning_decay");
        bmx_model_free(model);
        bmx_model_free(next);
    }
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_give_the_fit_of_the_whole),
        cmocka_unit_test(a_faulty_source_is_refused),
        cmocka_unit_test(a_cancelled_fit_can_keep_its_best_model),
        cmocka_unit_test(a_fit_resumes_from_anywhere_in_any_restart),
        cmocka_unit_test(a_stream_that_forgets_nothing_gives_one_gaussians_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
