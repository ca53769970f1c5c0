/* Fails each allocation in turn, in the calls that read arrays and archives. */
#include "allocations.h"

#define KALDI PROJECT_DIR "/../shared/data/kaldi/"

typedef struct {
    const char *bytes;
    size_t size, at;
} memory_file;

#define FILE_OF(literal) ((memory_file){.bytes = (literal), .size = sizeof(literal) - 1})

static ptrdiff_t read_at(void *buffer, size_t size, uint64_t offset, void *context)
{
    const memory_file *file = context;
    const size_t left = file->size - offset, count = size < left ? size : left;
    memcpy(buffer, file->bytes + offset, count);
    return (ptrdiff_t)count;
}

static ptrdiff_t read_on(void *buffer, size_t size, void *context)
{
    memory_file *file = context;
    const ptrdiff_t count = read_at(buffer, size, file->at, file);
    file->at += (size_t)count;
    return count;
}

static bmx_status read_array(bmx_reader_format format, memory_file file, bool seeks)
{
    bmx_reader *reader = NULL;
    bmx_status status = bmx_reader_open(format, read_on, &file, &reader);
    status = status || !seeks ? status : bmx_reader_allow_seeking(reader, read_at);
    for (bmx_rows rows = rows_of(NULL, 1, 0); !status && rows.n_rows > 0;)
        status = bmx_reader_next(reader, 2, &rows);
    bmx_reader_free(reader);
    return status;
}

static void arrays(void **state)
{
    (void)state;
    const memory_file npy =
        FILE_OF("\x93NUMPY\1\0\x33\0{'descr':'>i2','fortran_order':True,'shape':(3,2)}\n"
                "\0\1\0\3\0\5\xff\xfe\0\4\0\6");
    const memory_file bvecs = FILE_OF("\2\0\0\0ab\2\0\0\0cd\2\0\0\0ef");
    const memory_file words = FILE_OF("\1\0\0\0xxxx\1\0\0\0yyyy");
    assert_each_failure_reported(read_array(BMX_READER_NPY, npy, false), 2);
    assert_each_failure_reported(read_array(BMX_READER_NPY, npy, true), 2);
    assert_each_failure_reported(read_array(BMX_READER_BVECS, bvecs, false), 2);
    assert_each_failure_reported(read_array(BMX_READER_FVECS, words, false), 2);
    assert_each_failure_reported(read_array(BMX_READER_IVECS, words, false), 2);
}

/* The first two entries of the ark at `path` or, if that is null, of `scp`. */
static bmx_status read_archive(const char *path, memory_file scp)
{
    bmx_archive *archive = NULL;
    bmx_status status = path ? bmx_archive_open_file(BMX_ARCHIVE_ARK, path, &archive)
                             : bmx_archive_open(BMX_ARCHIVE_SCP, read_on, &scp, &archive);
    const char *key = "";
    for (int entry = 0; !status && key && entry < 2; entry++) {
        status = bmx_archive_next(archive, &key);
        for (bmx_rows rows = rows_of(NULL, 1, 0); !status && key && rows.n_rows > 0;)
            status = bmx_archive_rows(archive, 100, &rows);
    }
    bmx_archive_free(archive);
    return status;
}

static void archives(void **state)
{
    (void)state;
    const char *const paths[] = {KALDI "ami-feats.ark", KALDI "ami-feats_ascii.ark",
                                 KALDI "ami-feats_compressed.ark", KALDI "ami-feats_cm2.ark",
                                 KALDI "ami-feats_cm3.ark"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        assert_each_failure_reported(read_archive(paths[i], FILE_OF("")), 2);
        bmx_archive *archive = NULL;
        const char *key = NULL;
        assert_ok(bmx_archive_open_file(BMX_ARCHIVE_ARK, paths[i], &archive));
        assert_ok(bmx_archive_next(archive, &key));
        char lines[4096];
        snprintf(lines, sizeof lines, "a %s:%zu\nb %s:%zu[1:2,0:1]\n", paths[i], strlen(key) + 1,
                 paths[i], strlen(key) + 1);
        bmx_archive_free(archive);
        const memory_file scp = {.bytes = lines, .size = strlen(lines)};
        assert_each_failure_reported(read_archive(NULL, scp), 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(arrays), cmocka_unit_test(archives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
