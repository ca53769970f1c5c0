/* Targets for the library's readers of rows. Each reads its input twice, in pieces of different
 * sizes, and must get the same. */
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "bellmix/archive.h"
#include "fuzz.h"

enum { FEW_BYTES = 7, FEW_ROWS = 3, MANY = 1 << 20 };

typedef struct {
    bool ok;
    uint32_t checksum;
} outcome;

static void require_same(outcome a, outcome b)
{
    REQUIRE(a.ok == b.ok && (!a.ok || a.checksum == b.checksum));
}

static ptrdiff_t read_at(void *buffer, size_t size, uint64_t offset, void *context)
{
    trickle file = *(trickle *)context;
    file.at = offset;
    return offset < file.content.size ? read_trickle(buffer, size, &file) : 0;
}

static outcome read_array(bmx_reader_format format, sample input, bool in_pieces)
{
    trickle file = {input, .step = in_pieces ? FEW_BYTES : MANY};
    bmx_reader *reader = NULL;
    outcome result = {.ok = accepted(bmx_reader_open(format, read_trickle, &file, &reader))};
    if (result.ok && in_pieces)
        REQUIRE(bmx_reader_allow_seeking(reader, read_at) == BMX_OK);
    for (bmx_rows rows = {sizeof rows, .n_rows = 1}; result.ok && rows.n_rows > 0;) {
        result.ok = accepted(bmx_reader_next(reader, in_pieces ? FEW_ROWS : MANY, &rows));
        if (result.ok)
            result.checksum = add_rows(result.checksum, &rows);
    }
    bmx_reader_free(reader);
    return result;
}

void fuzz_npy(sample input)
{
    require_same(read_array(BMX_READER_NPY, input, false), read_array(BMX_READER_NPY, input, true));
}

void fuzz_vecs(sample input)
{
    for (bmx_reader_format format = BMX_READER_FVECS; format <= BMX_READER_IVECS; format++)
        require_same(read_array(format, input, false), read_array(format, input, true));
}

static bool was_read(bmx_archive_format format, bmx_status status)
{
    return !(format == BMX_ARCHIVE_SCP && status == BMX_ERR_IO) && accepted(status);
}

static outcome read_archive(bmx_archive_format format, sample input, bool in_pieces)
{
    trickle file = {input, .step = in_pieces ? FEW_BYTES : MANY};
    bmx_archive *archive = NULL;
    outcome result = {.ok = accepted(bmx_archive_open(format, read_trickle, &file, &archive))};
    for (const char *key = ""; result.ok && key;) {
        result.ok = was_read(format, bmx_archive_next(archive, &key));
        if (result.ok && key)
            result.checksum = crc32_z(result.checksum, (const uint8_t *)key, strlen(key));
        for (bmx_rows rows = {sizeof rows, .n_rows = 1}; result.ok && key && rows.n_rows > 0;) {
            result.ok =
                was_read(format, bmx_archive_rows(archive, in_pieces ? FEW_ROWS : MANY, &rows));
            if (result.ok)
                result.checksum = add_rows(result.checksum, &rows);
        }
    }
    bmx_archive_free(archive);
    return result;
}

void fuzz_ark(sample input)
{
    const outcome whole = read_archive(BMX_ARCHIVE_ARK, input, false);
    require_same(whole, read_archive(BMX_ARCHIVE_ARK, input, true));
    if (whole.ok) /* or else the time would go on naming the columns that a header claims */
        fuzz_table(input);
}

static size_t n_opened;

/* An scp file can name any file at all. Here only two exist, both in the target's own folder. */
FILE *open_in_folder(const char *name, const char *mode)
{
    n_opened++;
    if (strcmp(name, "a.ark") == 0 || strcmp(name, "b.ark") == 0)
        return fopen(path_in_folder(name), mode);
    errno = ENOENT;
    return NULL;
}

/* The input is an scp file, a form feed, and a.ark. */
void fuzz_scp(sample input)
{
    if (n_opened == 0) { /* before any input is run, see that the stand-in is in place */
        write_in_folder("b.ark", sample_of("key [\n 1 2 3\n 4 5 6 ]\n"));
        REQUIRE(read_archive(BMX_ARCHIVE_SCP, sample_of("key b.ark:4\n"), false).ok && n_opened);
    }
    const uint8_t *split = memchr(input.bytes, '\f', input.size);
    const sample list = {input.bytes, split ? (size_t)(split - input.bytes) : input.size};
    write_in_folder("a.ark", split ? (sample){split + 1, input.size - list.size - 1} : input);
    require_same(read_archive(BMX_ARCHIVE_SCP, list, false),
                 read_archive(BMX_ARCHIVE_SCP, list, true));
}
