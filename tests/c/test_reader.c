/* The readers' C interface. tests/cli checks the formats themselves against NumPy. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "bellmix/reader.h"

/* The rows (1, -2), (3, 4) and (5, 6), as big-endian int16 in Fortran order. */
static const char npy[] = "\x93NUMPY\1\0\x33\0{'descr':'>i2','fortran_order':True,'shape':(3,2)}\n"
                          "\0\1\0\3\0\5\xff\xfe\0\4\0\6";
static const char bvecs[] = "\2\0\0\0ab\2\0\0\0cd\2\0\0\0ef";

/* Gives one byte at a time, and then the end of the file or a failure. */
typedef struct {
    const char *bytes;
    size_t left;
    bool fails;
} trickle;

static ptrdiff_t read_trickle(void *buffer, size_t size, void *context)
{
    trickle *source = context;
    assert_true(size > 0);
    if (source->left == 0) {
        errno = EIO;
        return source->fails ? -1 : 0;
    }
    *(char *)buffer = *source->bytes++;
    source->left--;
    return 1;
}

static void blocks_hold_at_most_the_rows_asked_for(void **state)
{
    (void)state;
    static const double expected[] = {1, -2, 3, 4, 5, 6};
    static const size_t asked[] = {0, 2, 2, 2, 2}, given[] = {0, 2, 1, 0, 0};
    trickle source = {npy, sizeof npy - 1, false};
    bmx_reader *reader = NULL;
    assert_int_equal(bmx_reader_open(BMX_READER_NPY, read_trickle, &source, &reader), BMX_OK);
    for (size_t i = 0, done = 0; i < sizeof asked / sizeof *asked; done += given[i++]) {
        bmx_rows rows = {.size = sizeof rows};
        assert_int_equal(bmx_reader_next(reader, asked[i], &rows), BMX_OK);
        assert_int_equal(rows.dtype, BMX_FLOAT64);
        assert_int_equal(rows.n_columns, 2);
        assert_int_equal(rows.n_rows, given[i]);
        assert_memory_equal(rows.data, expected + 2 * done, 2 * given[i] * sizeof *expected);
    }
    bmx_reader_free(reader);
}

static bmx_status read_to_the_end(bmx_reader_format format, trickle source)
{
    bmx_reader *reader = NULL;
    bmx_rows rows = {.size = sizeof rows, .n_rows = 1};
    bmx_status status = bmx_reader_open(format, read_trickle, &source, &reader);
    assert_true((reader != NULL) == (status == BMX_OK));
    while (status == BMX_OK && rows.n_rows > 0)
        status = bmx_reader_next(reader, 2, &rows);
    if (status != BMX_OK)
        assert_int_equal(bmx_reader_next(reader, 2, &rows), BMX_ERR_ARGUMENT);
    bmx_reader_free(reader);
    return status;
}

static void a_cut_or_failure_at_any_byte_is_noticed(void **state)
{
    (void)state;
    for (size_t size = 0; size < sizeof npy; size++) {
        assert_int_equal(read_to_the_end(BMX_READER_NPY, (trickle){npy, size, false}),
                         size == sizeof npy - 1 ? BMX_OK : BMX_ERR_FORMAT);
        assert_int_equal(read_to_the_end(BMX_READER_NPY, (trickle){npy, size, true}), BMX_ERR_IO);
    }
    for (size_t size = 0; size < sizeof bvecs; size++)
        assert_int_equal(read_to_the_end(BMX_READER_BVECS, (trickle){bvecs, size, false}),
                         size > 0 && size % 6 == 0 ? BMX_OK : BMX_ERR_FORMAT);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    bmx_reader *reader = NULL;
    assert_int_equal(bmx_reader_open(BMX_READER_NPY, NULL, NULL, &reader), BMX_ERR_ARGUMENT);
    assert_int_equal(bmx_reader_open((bmx_reader_format)99, read_trickle, NULL, &reader),
                     BMX_ERR_ARGUMENT);
    assert_null(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_hold_at_most_the_rows_asked_for),
        cmocka_unit_test(a_cut_or_failure_at_any_byte_is_noticed),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
