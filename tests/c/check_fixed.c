/* Checks the integer kernels of every instruction set that this processor has, and the scalar
 * references, against the rules written out plainly. Needs no test framework, so that it also runs
 * cross-compiled, under an emulator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/integer_mixture.h"
#include "bellmix/pwl.h"
#include "isas.h"

static char context[200];
static uint64_t state = 1;

static void require(bool ok, const char *what)
{
    if (!ok) {
        printf("%s: %s (%s)\n", context, what, bmx_last_error());
        exit(1);
    }
}

static uint32_t draw(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

/* Of any magnitude, and often an extreme. */
static int32_t draw_signed(int bits)
{
    const int32_t most = (int32_t)((1U << (bits - 1)) - 1), kind = (int32_t)(draw() % 16);
    return kind == 0   ? most
           : kind == 1 ? -most - 1
                       : (int32_t)draw() >> (32 - bits + draw() % bits);
}

/* Of exactly that size, so that the sanitiser sees an overrun. */
static void *memory(size_t size)
{
    void *made = malloc(size ? size : 1);
    require(made != NULL, "out of memory");
    return made;
}

static int by_start(const void *a, const void *b)
{
    const int32_t x = ((const bmx_segment *)a)->x_base, y = ((const bmx_segment *)b)->x_base;
    return (x > y) - (x < y);
}

static void draw_segments(bmx_segment *segments, size_t count)
{
    for (size_t i = 0; i < count;) {
        segments[i] =
            (bmx_segment){draw_signed(32), (int16_t)draw_signed(16), (int16_t)draw_signed(16)};
        size_t same = 0;
        while (segments[same].x_base >> 2 != segments[i].x_base >> 2)
            same++;
        i += same == i;
    }
    qsort(segments, count, sizeof *segments, by_start);
}

static int64_t plain_value(const bmx_segment *segments, size_t count, int64_t x)
{
    int64_t y = segments[0].y_base;
    for (size_t i = 0; i < count; i++) {
        const int64_t k = segments[i].x_base & 3, start = segments[i].x_base - k;
        const int64_t unit = (int64_t)256 << 8 * k, product = (x - start) * segments[i].slope;
        if (start <= x)
            y = segments[i].y_base + product / unit - (product % unit < 0);
    }
    return y;
}

static void check_table(const char *isa, size_t count, bmx_region region)
{
    snprintf(context, sizeof context, "%s, %zu segments, %zu x %zu", isa, count, region.n_rows,
             region.n_columns);
    bmx_segment segments[BMX_MAX_SEGMENTS];
    draw_segments(segments, count);
    const size_t n = region.n_rows * region.n_columns;
    int32_t *x = memory(n * sizeof *x);
    int16_t *y = memset(memory(n * sizeof *y), 1, n * sizeof *y);
    for (size_t i = 0; i < n; i++) {
        const uint32_t near = (uint32_t)segments[draw() % count].x_base + (uint32_t)draw_signed(10);
        x[i] = i % 2 ? (int32_t)near : draw_signed(32);
    }
    bmx_pwl *table = NULL;
    size_t n_saturated = 0, expected = 0;
    require(bmx_pwl_create(segments, count * sizeof *segments, &table) == BMX_OK &&
                bmx_pwl_apply_region(table, x, &region, NULL, y, &n_saturated) == BMX_OK,
            "refused");
    for (size_t i = 0; i < n; i++) {
        const size_t row = i / region.n_columns, column = i % region.n_columns;
        const bool inside = row >= region.first_row && row <= region.last_row &&
                            column >= region.first_column && column <= region.last_column;
        const int64_t value = inside ? plain_value(segments, count, x[i]) : 0x0101;
        const int64_t clamped = value < INT16_MIN   ? INT16_MIN
                                : value > INT16_MAX ? INT16_MAX
                                                    : value;
        require(y[i] == clamped, "a result differs");
        expected += clamped != value;
    }
    require(n_saturated == expected, "the count of saturations differs");
    bmx_pwl_free(table);
    free(x);
    free(y);
}

typedef enum { TYPICAL, TIED, EXTREME } flavour;

typedef struct {
    size_t n_states, k, d, n;
} shape;

static uint8_t draw_byte(flavour kind)
{
    return (uint8_t)(kind == TYPICAL ? draw() : kind == TIED ? draw() % 2 : draw() % 2 * 255);
}

static uint32_t plain_score(const bmx_integer_parameters *p, const uint8_t *x, size_t s, size_t j)
{
    uint64_t sum = p->constants[s * p->constants_stride + j];
    for (size_t c = 0, at = (s * p->n_components + j) * p->n_columns; c < p->n_columns; c++, at++) {
        const int64_t gap = x[c] - p->means[at];
        sum += (uint64_t)(gap * gap *
                          (p->variance_dtype == BMX_UINT8
                               ? ((const uint8_t *)p->inverse_variances)[at]
                               : ((const uint16_t *)p->inverse_variances)[at]));
    }
    return sum > UINT32_MAX ? UINT32_MAX : (uint32_t)sum;
}

static void check_scores(const bmx_integer_parameters *p, const bmx_rows *rows, uint32_t max_score)
{
    const size_t count = p->n_states * rows->n_rows;
    uint32_t *scores = memory(count * sizeof *scores);
    int64_t *labels = memory(count * sizeof *labels);
    bmx_integer_mixture *mixture = NULL;
    require(bmx_integer_mixture_create(p, &mixture) == BMX_OK &&
                bmx_integer_score(mixture, rows, max_score, NULL, scores, labels) == BMX_OK,
            "refused");
    for (size_t at = 0; at < count; at++) {
        const uint8_t *x = (const uint8_t *)rows->data + at % rows->n_rows * rows->stride;
        uint32_t best = UINT32_MAX;
        int64_t label = 0;
        for (size_t j = 0; j < p->n_components; j++) {
            const uint32_t score = plain_score(p, x, at / rows->n_rows, j);
            label = score < best ? (int64_t)j : label;
            best = score < best ? score : best;
        }
        require(scores[at] == (best < max_score ? best : max_score), "a score differs");
        require(labels[at] == label, "a label differs");
    }
    bmx_integer_mixture_free(mixture);
    free(scores);
    free(labels);
}

/* In the extreme flavour, row 0 is as far as can be from component 0, and row 1 is on it. */
static void check_mixture(const char *isa, shape z, bmx_dtype dtype, flavour kind)
{
    snprintf(context, sizeof context, "%s, %zu states of %zu x %zu, %zu rows, type %d, flavour %d",
             isa, z.n_states, z.k, z.d, z.n, dtype, kind);
    const size_t count = z.n_states * z.k * z.d, padded = z.k + z.k % 2, stride = z.d + 1;
    const size_t v_size = count * bmx_dtype_size(dtype), x_size = z.n * stride - 1;
    uint8_t *means = memory(count), *v = memory(v_size), *x = memory(x_size);
    uint32_t *constants = memory(z.n_states * padded * sizeof *constants);
    for (size_t i = 0; i < count; i++)
        means[i] = kind == EXTREME && i < z.d ? 0 : draw_byte(kind);
    for (size_t i = 0; i < v_size; i++)
        v[i] = kind == EXTREME ? 255 : (uint8_t)(draw_byte(kind) >> (i % 2 ? draw() % 8 : 0));
    for (size_t i = 0; i < x_size; i++)
        x[i] = kind == EXTREME && i < 2 * stride ? (i < stride) * 255 : draw_byte(kind);
    for (size_t i = 0; i < z.n_states * padded; i++)
        constants[i] = kind == TIED ? draw() % 2 : draw() >> draw() % 32;
    const bmx_integer_parameters parameters = {
        sizeof parameters,         z.n_states, z.k, z.d, means, v, dtype, constants,
        .constants_stride = padded};
    const bmx_rows rows = {sizeof rows, x, BMX_UINT8, z.n, z.d, .stride = stride};
    check_scores(&parameters, &rows, z.n % 3 ? UINT32_MAX : 1U << 26);
    free(means);
    free(v);
    free(x);
    free(constants);
}

static void check_isa(const char *isa)
{
    for (size_t count = 1; count <= BMX_MAX_SEGMENTS; count++) {
        check_table(isa, count, (bmx_region){1, 500 + count, 0, 0, 0, 499 + count});
        check_table(isa, count, (bmx_region){5, 40, count % 2, 3, count % 5, 4 + count % 36});
    }
    check_table(isa, 5, (bmx_region){70, 1001, 1, 69, 3, 999});
    check_table(isa, 9, (bmx_region){72, 1001, 2, 70, 0, 1000});

    static const shape shapes[] = {{1, 1, 1, 2},    {1, 1, 256, 3}, {1, 70, 24, 9},  {2, 33, 7, 15},
                                   {3, 5, 96, 8},   {7, 2, 40, 1},  {37, 1, 13, 70}, {50, 3, 2, 4},
                                   {5, 16, 255, 6}, {900, 4, 32, 2}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        for (flavour kind = TYPICAL; kind <= EXTREME; kind++) {
            check_mixture(isa, shapes[i], BMX_UINT8, kind);
            check_mixture(isa, shapes[i], BMX_UINT16, kind);
        }
}

int main(void)
{
    for (const bmx_isa *isa = bmx_isas; isa->name; isa++) {
        if (isa->supported()) {
            setenv("BELLMIX_ISA", isa->name, 1);
            check_isa(isa->name);
        }
    }
    return exit_status(0);
}
