/* Kaldi's ark and scp files: each encoding, then every cut and many corruptions of them. */
#include <errno.h>
#include <unistd.h>

#include "support.h"

typedef struct {
    const char *bytes;
    size_t size;
} text;

#define TEXT(literal) ((text){literal, sizeof(literal) - 1})

#define ONE_BY_TWO "\4\1\0\0\0\4\2\0\0\0"
#define FROM_MINUS_1_BY_4 "\0\0\x80\xbf\0\0\x80\x40"

/* Each entry's size shows where a cut leaves a whole archive. */
static const struct {
    text entry;
    size_t n_rows, n_columns;
    float values[6];
} ENTRIES[] = {
#define ENTRY(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }
    {ENTRY("text  [\n  1 2 \n  3 4 \n 5 6 ]"), 3, 2, {1, 2, 3, 4, 5, 6}},
    {ENTRY("\nvector  [ 1 -2.5 ]"), 1, 2, {1, -2.5f}},
    {ENTRY("\nnothing  [ ]"), 0, 0, {0}},
    {ENTRY("\nfm \0BFM " ONE_BY_TWO "\0\0\x80\x3f\0\0\0\x40"), 1, 2, {1, 2}},
    {ENTRY("dm \0BDM " ONE_BY_TWO "\0\0\0\0\0\0\xf0\x3f\0\0\0\0\0\0\0\xc0"), 1, 2, {1, -2}},
    {ENTRY("fv \0BFV \4\1\0\0\0\0\0\x80\x3f"), 1, 1, {1}},
    {ENTRY("empty \0BFM \4\0\0\0\0\4\0\0\0\0"), 0, 0, {0}},
    {ENTRY("cm \0BCM " FROM_MINUS_1_BY_4 "\5\0\0\0\1\0\0\0"
           "\0\0\0\x40\0\xc0\xff\xff\0\x20\x80\xc8\xff"),
     5,
     1,
     {-1, -.499992371f, 1.00003052f, 2.12702417f, 3}},
    {ENTRY("cm2 \0BCM2 " FROM_MINUS_1_BY_4 "\2\0\0\0\1\0\0\0\1\0\0\0"), 2, 1, {-.999938965f, -1}},
    {ENTRY("cm3 \0BCM3 " FROM_MINUS_1_BY_4 "\1\0\0\0\1\0\0\0\x80"), 1, 1, {1.00784326f}},
};

static ptrdiff_t read_by_threes(void *buffer, size_t size, void *context)
{
    text *rest = context;
    size = size < 3 ? size : 3;
    size = size < rest->size ? size : rest->size;
    memcpy(buffer, rest->bytes, size);
    *rest = (text){rest->bytes + size, rest->size - size};
    return (ptrdiff_t)size;
}

typedef struct {
    size_t n_entries, n_values;
    size_t n_columns[32];
    double values[256];
} contents;

/* With `max_rows` 0, the rows are passed over. */
static bmx_status read_all(bmx_archive_format format, text file, size_t max_rows, contents *got)
{
    *got = (contents){0};
    bmx_archive *archive = NULL;
    assert_ok(bmx_archive_open(format, read_by_threes, &file, &archive));
    const char *key = NULL;
    bmx_status status;
    while ((status = bmx_archive_next(archive, &key)) == BMX_OK && key) {
        bmx_rows rows = {.size = sizeof rows};
        while ((status = bmx_archive_rows(archive, max_rows, &rows)) == BMX_OK && rows.n_rows) {
            assert_true(rows.n_rows <= max_rows);
            for (size_t i = 0; i < rows.n_rows * rows.n_columns; i++) {
                const size_t at = i / rows.n_columns * rows.stride + i % rows.n_columns;
                got->values[got->n_values++ % COUNT(got->values)] =
                    rows.dtype == BMX_FLOAT64 ? ((const double *)rows.data)[at]
                                              : ((const float *)rows.data)[at];
            }
        }
        if (status != BMX_OK)
            break;
        got->n_columns[got->n_entries++ % COUNT(got->n_columns)] = rows.n_columns;
    }
    bmx_archive_free(archive);
    return status;
}

static char whole[512];
static size_t ends[COUNT(ENTRIES)], whole_size;
static char path[] = "/tmp/bellmix archive-XXXXXX";

static int make_archive(void **state)
{
    (void)state;
    for (size_t e = 0; e < COUNT(ENTRIES); e++) {
        memcpy(whole + whole_size, ENTRIES[e].entry.bytes, ENTRIES[e].entry.size);
        ends[e] = whole_size += ENTRIES[e].entry.size;
    }
    const int file = mkstemp(path);
    return write(file, whole, whole_size) < 0 || close(file);
}

static int remove_archive(void **state)
{
    (void)state;
    return unlink(path);
}

static void every_encoding_gives_its_bits(void **state)
{
    (void)state;
    for (size_t max_rows = 0; max_rows < 7; max_rows++) {
        contents got;
        assert_ok(read_all(BMX_ARCHIVE_ARK, (text){whole, whole_size}, max_rows, &got));
        assert_int_equal(got.n_entries, COUNT(ENTRIES));
        size_t at = 0;
        for (size_t e = 0; e < COUNT(ENTRIES); e++) {
            assert_int_equal(got.n_columns[e], ENTRIES[e].n_columns);
            for (size_t i = 0; max_rows && i < ENTRIES[e].n_rows * ENTRIES[e].n_columns; i++)
                assert_near(got.values[at++], ENTRIES[e].values[i], 0);
        }
        assert_int_equal(got.n_values, at);
    }
}

static void an_empty_compressed_matrix_has_a_long_header(void **state)
{
    (void)state;
    contents got;
    const text file = TEXT("a \0BCM \xff\xff\xff\xff\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0b [ 7 ]\n");
    assert_ok(read_all(BMX_ARCHIVE_ARK, file, 9, &got));
    assert_true(got.n_entries == 2 && got.n_values == 1 && got.values[0] == 7);
}

static void a_cut_is_refused_unless_it_falls_between_entries(void **state)
{
    (void)state;
    for (size_t size = 1, e = 0; size < whole_size; size++) {
        e += size > ends[e];
        const bool between =
            size == ends[e] || (e > 0 && whole[size - 1] == '\n' && size == ends[e - 1] + 1);
        for (size_t max_rows = 0; max_rows < 3; max_rows += 2) {
            contents got;
            const bmx_status status =
                read_all(BMX_ARCHIVE_ARK, (text){whole, size}, max_rows, &got);
            assert_refused(status, between ? BMX_OK : BMX_ERR_FORMAT, between ? NULL : "cut short");
        }
    }
}

static void a_changed_byte_is_read_or_refused_with_its_place(void **state)
{
    (void)state;
    static const unsigned char changes[] = {0, 1, '\n', ' ', ']', 0x7f, 0x80, 0xff};
    size_t refused = 0;
    for (size_t i = 0; i < whole_size * COUNT(changes); i++) {
        char copy[sizeof whole];
        memcpy(copy, whole, sizeof whole);
        copy[i / COUNT(changes)] = (char)changes[i % COUNT(changes)];
        contents got;
        const bmx_status status = read_all(BMX_ARCHIVE_ARK, (text){copy, whole_size}, 2, &got);
        refused += status != BMX_OK;
        if (status != BMX_OK)
            assert_refused(status, BMX_ERR_FORMAT,
                           strstr(bmx_last_error(), "line ") ? "line " : "byte ");
    }
    assert_true(refused > whole_size);
}

static void faults_are_named(void **state)
{
    (void)state;
    const struct {
        text file;
        const char *message;
    } cases[] = {
        {TEXT("a [\n1 2\n3 ]"), "key a, line 3: row 2 has 1 values, but the first has 2"},
        {TEXT("a [ 1 ]\nb [ 1,5 ]"), "key b, line 2: \"1,5\" is not a number"},
        {TEXT("a [ 1 ]\n\1"), "after key a, line 2: expected a key"},
        {TEXT("a 1 2 3\n"), "key a, line 1: expected the ["},
        {TEXT("a \0B\4\1\0\0\0"), "key a, byte 4: expected a matrix or vector of floats"},
        {TEXT("a \0BFP \4\1\0\0\0\0\0\0\0"), "packed triangle"},
        {TEXT("a \0BFM \4\xff\xff\xff\xff"), "a size of -1"},
        {TEXT("a \0BFM \4\1\0\0\0\4\xff\xff\xff\x7f"), "the limit is 1048576"},
        {TEXT("a \0BFM \4\xff\xff\xff\x7f\4\0\0\x10\0"), "key a, byte 17: cut short"},
        {TEXT("a \0BCM " FROM_MINUS_1_BY_4 "\xff\xff\xff\x7f\0\0\x10\0"), "cut short"},
        {TEXT("a \0BCM3 \0\0\xc0\x7f\0\0\0\0\1\0\0\0\1\0\0\0\0"), "a range of 0 from nan"},
    };
    for (size_t c = 0; c < COUNT(cases); c++)
        assert_refused(read_all(BMX_ARCHIVE_ARK, cases[c].file, SIZE_MAX, &(contents){0}),
                       BMX_ERR_FORMAT, cases[c].message);
}

/* A script of one line, for entry e. */
static bmx_status read_listed(size_t e, const char *suffix, contents *got)
{
    const char *start = whole + ends[e] - ENTRIES[e].entry.size;
    char line[128];
    const int size = snprintf(line, sizeof line, "\r\nkey\t%s:%td%s \r\n", path,
                              strchr(start, ' ') + 1 - whole, suffix);
    return read_all(BMX_ARCHIVE_SCP, (text){line, (size_t)size}, 2, got);
}

static void a_script_gives_every_range_of_every_encoding(void **state)
{
    (void)state;
    for (size_t e = 0; e < COUNT(ENTRIES); e++) {
        const size_t n = ENTRIES[e].n_rows, d = ENTRIES[e].n_columns;
        contents got;
        char range[64];
        assert_ok(read_listed(e, "", &got));
        assert_int_equal(got.n_values, n * d);
        for (size_t first = 0; first < n; first++) {
            for (size_t last = first; last < n; last++) {
                snprintf(range, sizeof range, "[%zu:%zu,%zu:%zu]", first, last, d - 1, d - 1);
                assert_ok(read_listed(e, range, &got));
                assert_int_equal(got.n_values, last - first + 1);
                for (size_t i = first; i <= last; i++)
                    assert_near(got.values[i - first], ENTRIES[e].values[i * d + d - 1], 0);
            }
        }
        if (n > 0) {
            snprintf(range, sizeof range, "[%zu:%zu,:]", n / 2, n + 2);
            assert_ok(read_listed(e, range, &got));
            assert_int_equal(got.n_values, (n - n / 2) * d);
        }
        snprintf(range, sizeof range, "[%zu:%zu,:]", n, n);
        assert_refused(read_listed(e, range, &got), BMX_ERR_FORMAT, "goes past");
        snprintf(range, sizeof range, "[%zu:%zu,:]", n / 2, n + 3);
        assert_refused(read_listed(e, range, &got), BMX_ERR_FORMAT, "goes past");
        snprintf(range, sizeof range, "[:,0:%zu]", d);
        assert_refused(read_listed(e, range, &got), BMX_ERR_FORMAT, "goes past");
    }
}

static void a_bad_script_is_refused(void **state)
{
    (void)state;
    contents got;
    const char *ranges[] = {"[1:0]", "[0]", "[-1:0]", "[0:1,0:0,0:0]", "[0:99999999999999999999]"};
    for (size_t r = 0; r < COUNT(ranges); r++)
        assert_refused(read_listed(0, ranges[r], &got), BMX_ERR_FORMAT, "is not a range");
    assert_refused(read_listed(0, "0000", &got), BMX_ERR_FORMAT, "ends before this offset");
    assert_refused(read_listed(0, "0", &got), BMX_ERR_FORMAT, path);
    const text commands[] = {TEXT("a cat x |"), TEXT("a cat x | \r\n"), TEXT("a cat x|[0:1]\n")};
    for (size_t c = 0; c < COUNT(commands); c++)
        assert_refused(read_all(BMX_ARCHIVE_SCP, commands[c], 1, &got), BMX_ERR_FORMAT,
                       "key a, line 1: the entry is a shell command");
    assert_refused(read_all(BMX_ARCHIVE_SCP, TEXT("a\n"), 1, &got), BMX_ERR_FORMAT, "no file");
    assert_refused(read_all(BMX_ARCHIVE_SCP, (text){whole, whole_size}, 1, &got), BMX_ERR_FORMAT,
                   "an ark file");
    assert_refused(read_all(BMX_ARCHIVE_SCP, TEXT("a /no/such.ark:2\n"), 1, &got), BMX_ERR_IO,
                   "key a, line 1: /no/such.ark");
    assert_int_equal(errno, ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_its_bits),
        cmocka_unit_test(an_empty_compressed_matrix_has_a_long_header),
        cmocka_unit_test(a_cut_is_refused_unless_it_falls_between_entries),
        cmocka_unit_test(a_changed_byte_is_read_or_refused_with_its_place),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(a_script_gives_every_range_of_every_encoding),
        cmocka_unit_test(a_bad_script_is_refused),
    };
    return cmocka_run_group_tests(tests, make_archive, remove_archive);
}
