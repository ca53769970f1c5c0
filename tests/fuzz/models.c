/* Targets for models, statistics, checkpoints and piecewise-linear tables. */
#include <math.h>
#include <string.h>
#include <zlib.h>

#include "bellmix/evaluate.h"
#include "bellmix/fit.h"
#include "bellmix/model_file.h"
#include "bellmix/pwl.h"
#include "formats/envelope.h"
#include "formats/model_formats.h"
#include "fuzz.h"
#include "support/memory.h"

/* A checkpoint's payload starts with this many bytes that say which fit it is of. */
enum { IDENTITY_SIZE = 80, MAX_SCORED = 1 << 12 };

static const bmx_compute ONE_THREAD = {.size = sizeof ONE_THREAD, .n_threads = 1};

/* Puts right the checksums of our formats, inner ones first, and the outermost size. Without
 * this, next to no changed file would get past them. */
static void seal(uint8_t *bytes, size_t size)
{
    const size_t overhead = bmx_envelope_size(0);
    for (size_t at = size < overhead ? 0 : size - overhead + 1; at-- > 0;) {
        bmx_header header;
        memcpy(&header, bytes + at, sizeof header);
        if (at == 0)
            header.payload_size = size - overhead;
        if (memcmp(header.magic, "\211BM", 3) != 0 || header.payload_size > size - at - overhead)
            continue;
        memcpy(bytes + at, &header, sizeof header);
        const uint32_t crc = crc32_z(0, bytes + at, sizeof header + header.payload_size);
        memcpy(bytes + at + sizeof header + header.payload_size, &crc, sizeof crc);
    }
}

static void run_plain_and_sealed(void (*run)(sample input), sample input)
{
    run(input);
    uint8_t *copy = memcpy(allocate(input.size, 1), input.bytes, input.size);
    seal(copy, input.size);
    run((sample){copy, input.size});
    free(copy);
}

static bmx_status load(sample file, bmx_model **model)
{
    return bmx_model_load(write_in_folder("model", file), model);
}

/* What was written must be read, and then be written the same. */
static void check_round_trip(const bmx_model *model, void (*write)(const bmx_model *, bmx_buffer *))
{
    bmx_buffer first = {0}, second = {0};
    bmx_model *copy = NULL;
    write(model, &first);
    REQUIRE(load((sample){(uint8_t *)first.bytes, first.size}, &copy) == BMX_OK);
    write(copy, &second);
    REQUIRE(first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0);
    bmx_model_free(copy);
    free(first.bytes);
    free(second.bytes);
}

void fuzz_model(sample input)
{
    bmx_model *model = NULL;
    if (!accepted(load(input, &model)))
        return;
    check_round_trip(model, bmx_write_own_model);
    const bmx_rows mean = {sizeof mean, model->means, .n_rows = 1, .n_columns = model->d};
    double log_likelihood = 0;
    if (model->k * model->d < MAX_SCORED &&
        bmx_log_likelihood(model, &mean, &ONE_THREAD, &log_likelihood, NULL) == BMX_OK)
        REQUIRE(!isnan(log_likelihood));
    bmx_model_free(model);
}

void fuzz_bmx(sample input)
{
    run_plain_and_sealed(fuzz_model, input);
}

static void read_stats(sample input)
{
    bmx_stats *stats = NULL;
    if (!accepted(bmx_stats_deserialize(input.bytes, input.size, &stats)))
        return;
    uint8_t *again = allocate(input.size, 1);
    REQUIRE(bmx_stats_serialize(stats, again, input.size) == BMX_OK);
    REQUIRE(memcmp(again, input.bytes, input.size) == 0);
    free(again);
    bmx_stats_free(stats);
}

void fuzz_stats(sample input)
{
    run_plain_and_sealed(read_stats, input);
}

/* The seeds are of fits with this shape and as many restarts. */
static bmx_status resume(sample input)
{
    static const double values[][2] = {{0, 1}, {1, 0}, {1, 2}, {8, 9}, {9, 7}, {7, 7}, {4, 5}};
    const bmx_rows rows = {sizeof rows, values, .n_rows = 7, .n_columns = 2};
    bmx_fit_options options;
    bmx_fit_options_init(&options, sizeof options);
    options.n_components = options.restarts = 2;
    options.max_iter = 3;
    bmx_model *model = NULL;
    bmx_fit_report *report = NULL;
    const bmx_status status = bmx_fit_with_checkpoint(
        &rows, &options, &ONE_THREAD, write_in_folder("checkpoint", input), &model, &report);
    REQUIRE(status != BMX_ERR_MEMORY && (status == BMX_OK) == (model != NULL));
    if (model)
        check_round_trip(model, bmx_write_own_model);
    bmx_model_free(model);
    bmx_fit_report_free(report);
    return status;
}

void fuzz_checkpoint(sample input)
{
    static uint8_t start[sizeof(bmx_header) + IDENTITY_SIZE];
    if (!*start) {
        REQUIRE(resume(sample_of("")) == BMX_OK);
        FILE *file = allocated(fopen(path_in_folder("checkpoint"), "rbe"));
        REQUIRE(fread(start, sizeof start, 1, file) == 1 && fclose(file) == 0);
    }
    uint8_t *copy = memcpy(allocate(input.size, 1), input.bytes, input.size);
    resume(input);
    seal(copy, input.size);
    resume((sample){copy, input.size});
    if (input.size > sizeof start) {
        memcpy(copy, start, sizeof start);
        seal(copy, input.size);
        resume((sample){copy, input.size});
    }
    free(copy);
}

/* The rule in bellmix/pwl.h. */
static int16_t apply_plainly(const bmx_segment *segments, size_t count, int32_t x)
{
    while (count > 1 && (segments[count - 1].x_base & ~3) > x)
        count--;
    const bmx_segment *s = &segments[count - 1];
    const int64_t run = (int64_t)x - (s->x_base & ~3);
    const int64_t y = s->y_base + (run > 0 ? run * s->slope >> 8 * ((s->x_base & 3) + 1) : 0);
    return (int16_t)(y < INT16_MIN ? INT16_MIN : y > INT16_MAX ? INT16_MAX : y);
}

void fuzz_pwl(sample input)
{
    bmx_pwl *table = NULL;
    if (!accepted(bmx_pwl_create(input.bytes, input.size, &table)))
        return;
    const bmx_segment *segments = NULL;
    size_t count = 0, n = 2;
    REQUIRE(bmx_pwl_segments(table, &segments, &count) == BMX_OK);
    int32_t x[2 + 3 * BMX_MAX_SEGMENTS] = {INT32_MIN, INT32_MAX};
    for (size_t i = 0; i < 3 * count; i++)
        x[n++] = (int32_t)((uint32_t)(segments[i / 3].x_base & ~3) + i % 3 - 1);
    bmx_line lines[BMX_MAX_SEGMENTS];
    bmx_pwl *encoded = NULL;
    int16_t y[sizeof x / sizeof *x], again[sizeof x / sizeof *x];
    REQUIRE(bmx_pwl_lines(table, 2048, 2048, lines) == BMX_OK);
    REQUIRE(bmx_pwl_encode(lines, count, 2048, 2048, &encoded) == BMX_OK);
    REQUIRE(bmx_pwl_apply(table, x, n, &ONE_THREAD, y, NULL) == BMX_OK);
    REQUIRE(bmx_pwl_apply(encoded, x, n, &ONE_THREAD, again, NULL) == BMX_OK);
    for (size_t i = 0; i < n; i++)
        REQUIRE(y[i] == apply_plainly(segments, count, x[i]) && y[i] == again[i]);
    bmx_pwl_free(encoded);
    bmx_pwl_free(table);
}
