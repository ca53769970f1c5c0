/* libFuzzer's entry points, and the targets' surroundings. */
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <limits.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "core/memory.h"
#include "support/memory.h"

static const struct {
    const char *name;
    void (*run)(sample input);
} targets[] = {
    {"bmx", fuzz_bmx},    {"json", fuzz_model},    {"kaldi", fuzz_model},
    {"yael", fuzz_model}, {"stats", fuzz_stats},   {"checkpoint", fuzz_checkpoint},
    {"pwl", fuzz_pwl},    {"npy", fuzz_npy},       {"npz", fuzz_table},
    {"vecs", fuzz_vecs},  {"ark", fuzz_ark},       {"scp", fuzz_scp},
    {"text", fuzz_text},  {"number", fuzz_number}, {"options", fuzz_options},
};

static void (*chosen)(sample input);
static char *folder;
static size_t n_errors;

void broken(const char *condition, const char *file, int line)
{
    dprintf(STDERR_FILENO, "%s:%d: untrue: %s (latest error: %s)\n", file, line, condition,
            bmx_last_error());
    abort();
}

bool accepted(bmx_status status)
{
    REQUIRE(status == BMX_OK ||
            ((status == BMX_ERR_FORMAT || status == BMX_ERR_LIMIT) && *bmx_last_error()));
    return status == BMX_OK;
}

const char *path_in_folder(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

/* Cutting a file to nothing first would make ext4 flush it. */
bmx_status replace_quickly(const char *path, const void *bytes, size_t size)
{
    const int file = open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    REQUIRE(file >= 0 && write(file, bytes, size) == (ssize_t)size);
    REQUIRE(ftruncate(file, (off_t)size) == 0 && close(file) == 0);
    return BMX_OK;
}

const char *write_in_folder(const char *name, sample content)
{
    const char *path = path_in_folder(name);
    replace_quickly(path, content.bytes, content.size);
    return path;
}

char *text_of(sample content)
{
    return memcpy(allocate(content.size + 1, 1), content.bytes, content.size);
}

sample sample_of(const char *text)
{
    return (sample){(const uint8_t *)text, strlen(text)};
}

ptrdiff_t read_trickle(void *buffer, size_t size, void *context)
{
    trickle *file = context;
    size = bmx_min(bmx_min(size, file->step), file->content.size - file->at);
    memcpy(buffer, file->content.bytes + file->at, size);
    file->at += size;
    return (ptrdiff_t)size;
}

uint32_t add_rows(uint32_t checksum, const bmx_rows *rows)
{
    const size_t size = bmx_dtype_size(rows->dtype), width = rows->n_columns * size;
    const size_t step = rows->stride ? rows->stride * size : width;
    uint8_t *copy = allocate(width, 1); /* the sanitiser watches memcpy(), but not zlib */
    for (size_t i = 0; i < rows->n_rows; i++)
        checksum =
            crc32_z(checksum, memcpy(copy, (const char *)rows->data + i * step, width), width);
    free(copy);
    return checksum;
}

size_t take_error_count(void)
{
    const size_t count = n_errors;
    n_errors = 0;
    return count;
}

static ssize_t count_error(void *context, const char *line, size_t size)
{
    static const char label[] = "bellmix: error: ";
    (void)context;
    n_errors += size >= strlen(label) && memcmp(line, label, strlen(label)) == 0;
    return (ssize_t)size;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("BELLMIX_FUZZ_TARGET"), *temporary = getenv("TMPDIR");
    for (size_t i = 0; name && i < sizeof targets / sizeof *targets; i++)
        if (strcmp(name, targets[i].name) == 0)
            chosen = targets[i].run;
    if (!chosen) {
        fputs("BELLMIX_FUZZ_TARGET must name a target; tests/fuzz/run.py lists them\n", stderr);
        exit(EXIT_FAILURE);
    }
    folder = format_text("%s/bellmix-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    setlocale(LC_CTYPE, "C.UTF-8");
    json_object_seed(1);
    /* libFuzzer keeps the first standard error for itself. */
    stdout = allocated(fopen("/dev/null", "we"));
    stderr = allocated(fopencookie(NULL, "w", (cookie_io_functions_t){.write = count_error}));
    setlinebuf(stderr);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    chosen((sample){bytes, size});
    return 0;
}
