/* Dealing rows into batches, from inside. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/memory.h"
#include "mixture/rows/batches.h"
#include "mixture/rows/blocks/source.h"

enum { N = 20011, STRIDE = 3, BLOCK = 777 };

/* Each row starts with its index, and weighs 1, 2 or 4 by that. */
static double values[N * STRIDE], weights[N];
static size_t n_reads;

static bmx_rows some_rows(size_t first, size_t count, size_t d)
{
    return (bmx_rows){.size = sizeof(bmx_rows),
                      .data = values + first * STRIDE,
                      .n_rows = count,
                      .n_columns = d,
                      .stride = STRIDE,
                      .weights = weights + first};
}

static int fill_rows(void **state)
{
    (void)state;
    for (size_t i = 0; i < N; i++) {
        values[i * STRIDE] = (double)i;
        weights[i] = 1 << i % 3;
    }
    return 0;
}

static bmx_status read_block(size_t block, bmx_rows *rows, void *context)
{
    n_reads += block == 0;
    *rows = some_rows(block * BLOCK, bmx_min(BLOCK, N - block * BLOCK), *(size_t *)context);
    return BMX_OK;
}

/* Sets each row's batch, and checks that it has just one. */
static void deal(const bmx_rows *all, size_t n_batches, size_t *homes)
{
    bmx_job job;
    bmx_batches batches;
    assert_int_equal(bmx_job_init_summing(&job, all, NULL, 0), BMX_OK);
    assert_int_equal(bmx_job_open_summing(&job), BMX_OK);
    assert_int_equal(bmx_batches_open(&batches, &job, n_batches, n_batches, 5), BMX_OK);
    memset(homes, 0xff, N * sizeof *homes);
    size_t total = n_reads = 0;
    for (size_t b = 0; b < n_batches; b++) {
        bmx_rows rows;
        assert_int_equal(bmx_get_batch(&batches, b, &rows), BMX_OK);
        assert_in_range(rows.n_rows, N / n_batches - 32, N / n_batches + 32);
        size_t n_early = 0, n_light = 0;
        for (size_t i = 0; i < rows.n_rows; i++, total++) {
            const size_t row = (size_t)((const double *)rows.data)[i * rows.n_columns];
            assert_true(homes[row] == SIZE_MAX && rows.weights[i] == weights[row]);
            homes[row] = b;
            n_early += row < N / 2;
            n_light += row % 3 == 0;
        }
        assert_in_range(n_early, rows.n_rows / 2 - 32, rows.n_rows / 2 + 32);
        assert_in_range(n_light, rows.n_rows / 5, rows.n_rows / 2);
    }
    assert_int_equal(total, N);
    bmx_batches_close(&batches);
    bmx_job_close(&job);
}

static void blocks_and_memory_change_no_batch(void **state)
{
    (void)state;
    static size_t wanted[N], got[N];
    for (size_t d = 1; d <= STRIDE; d += 2) {
        for (size_t n_batches = 2; n_batches < 60; n_batches *= 3) {
            const bmx_rows in_memory = some_rows(0, N, d);
            deal(&in_memory, n_batches, wanted);
            for (size_t memory = 0; memory <= 1 << 20; memory += 1 << 17) {
                const bmx_source source = {sizeof source, bmx_ceil_div(N, BLOCK), read_block,
                                           .context = &d, memory};
                deal(&(bmx_rows){.size = sizeof(bmx_rows), .n_columns = d, .source = &source},
                     n_batches, got);
                assert_memory_equal(got, wanted, sizeof got);
                assert_true(memory > 0 || n_reads == n_batches);
            }
            assert_int_equal(n_reads, 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_and_memory_change_no_batch)};
    return cmocka_run_group_tests(tests, fill_rows, NULL);
}
