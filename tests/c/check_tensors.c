/* Checks the tensor kernels of every instruction set that this processor has against the scalar
 * reference. Each tensor starts or ends at a guard page, so a stray access faults. Needs no test
 * framework, so that it also runs cross-compiled, under an emulator. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bellmix/bellmix.h"
#include "core/random.h"
#include "core/scalars.h"
#include "isas.h"

enum { RANK = 3 };

/* A tensor in a mapping of its own. */
typedef struct {
    bmx_tensor view;
    char *mapping;
    size_t mapped, count, size, step;
} guarded;

static bmx_random generator;
static int checked, failed;

static void require(bool ok)
{
    if (!ok) {
        printf("%s\n", bmx_last_error());
        exit(1);
    }
}

/* Row-major, with its elements `step` apart. */
static guarded make(bmx_dtype dtype, const size_t shape[RANK], size_t step)
{
    guarded g = {.view = {.size = sizeof g.view, .dtype = dtype, .rank = RANK, .strided = true},
                 .count = 1,
                 .size = bmx_dtype_size(dtype),
                 .step = step};
    for (size_t a = RANK; a-- > 0; g.count *= shape[a]) {
        g.view.shape[a] = shape[a];
        g.view.strides[a] = (int64_t)(g.count * step);
    }
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = ((g.count - 1) * step + 1) * g.size;
    const size_t room = bmx_round_up(bytes, page);
    g.mapped = room + 2 * page;
    g.mapping = mmap(NULL, g.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(g.mapping != MAP_FAILED &&
            mprotect(g.mapping + page, room, PROT_READ | PROT_WRITE) == 0);
    g.view.data = g.mapping + page + (bmx_uniform(&generator) < 0.75 ? room - bytes : 0);
    memset(g.view.data, 0x55, bytes);
    return g;
}

static void release(guarded g)
{
    munmap(g.mapping, g.mapped);
}

static char *at(const guarded *g, size_t i)
{
    return (char *)g->view.data + i * g->step * g->size;
}

static double unit_in_last_place(bmx_dtype dtype, double value)
{
    const int fraction = dtype == BMX_FLOAT64   ? 52
                         : dtype == BMX_FLOAT32 ? 23
                         : dtype == BMX_FLOAT16 ? 10
                                                : 7;
    const double least = dtype == BMX_FLOAT64   ? 0x1p-1022
                         : dtype == BMX_FLOAT16 ? 0x1p-14
                                                : 0x1p-126;
    return ldexp(1, ilogb(fmax(fabs(value), least)) - fraction);
}

/* Values smaller than `floor` may err as much as it may. */
static void compare(const char *what, const guarded *got, const guarded *want, double ulps,
                    double floor)
{
    const bmx_dtype dtype = got->view.dtype;
    checked++;
    for (size_t i = 0; i < got->count; i++) {
        const double x = bmx_load_scalar(dtype, at(got, i)),
                     y = bmx_load_scalar(dtype, at(want, i));
        const bool gap_kept = got->step == 1 || i == 0 || at(got, i)[-1] == 0x55;
        if (gap_kept && (x == y || (isnan(x) && isnan(y)) ||
                         (isfinite(y) &&
                          fabs(x - y) <= ulps * unit_in_last_place(dtype, fmax(fabs(y), floor)))))
            continue;
        printf("%s, %s, type %d, (%zu, %zu, %zu) by %zu: element %zu is %.17g, not %.17g\n",
               getenv("BELLMIX_ISA"), what, (int)dtype, got->view.shape[0], got->view.shape[1],
               got->view.shape[2], got->step, i, x, y);
        failed++;
        return;
    }
}

/* Makes the next call use this instruction set. False if the processor lacks it. */
static bool use(const bmx_isa *isa)
{
    return isa->supported() && setenv("BELLMIX_ISA", isa->name, 1) == 0;
}

static void check_softmax(bmx_dtype dtype, const size_t shape[RANK], bmx_axes axes, size_t step,
                          int kind)
{
    static const char *const names[] = {"softmax", "log_softmax", "logsumexp"};
    static const double specials[] = {-INFINITY, -INFINITY, -95, -1e4, 300, INFINITY, NAN};
    bmx_status (*const call)(const bmx_tensor *, bmx_axes, const bmx_compute *,
                             const bmx_tensor *) = kind == 0   ? bmx_softmax
                                                   : kind == 1 ? bmx_log_softmax
                                                               : bmx_logsumexp;
    size_t result[RANK], members = 1;
    for (size_t a = 0; a < RANK; a++) {
        result[a] = kind == 2 && axes >> a & 1 ? 1 : shape[a];
        members *= axes >> a & 1 ? shape[a] : 1;
    }
    const guarded x = make(dtype, shape, step), want = make(dtype, result, 1);
    /* A special value for about one group in four. */
    const double rate = x.count > members ? 0.25 / (double)members : 0;
    for (size_t i = 0; i < x.count; i++) {
        const double u = bmx_uniform(&generator);
        bmx_store_scalar(dtype, at(&x, i),
                         u < rate ? specials[(size_t)(7 * u / rate)] : 20 * u - 10);
    }
    require(use(bmx_isas) && call(&x.view, axes, NULL, &want.view) == BMX_OK);
    for (const bmx_isa *isa = bmx_isas + 1; isa->name && use(isa); isa++) {
        const guarded got = make(dtype, result, step);
        require(call(&x.view, axes, &(bmx_compute){.size = sizeof(bmx_compute), .n_threads = 3},
                     &got.view) == BMX_OK);
        /* In float64 it is the reference that rounds x - peak. */
        const double ulps = dtype == BMX_FLOAT64 ? 1024 : dtype == BMX_FLOAT32 ? 5 : 1;
        compare(names[kind], &got, &want, ulps, kind == 2 ? 4 : 0);
        release(got);
    }
    release(x);
    release(want);
}

/* Any bits for one element in four, and otherwise values whose squares do not all saturate. */
static guarded make_operand(bmx_dtype dtype, const size_t shape[RANK], size_t step, float scale)
{
    guarded g = make(dtype, shape, step);
    const double range = g.size == 1 ? 20 : g.size == 2 ? 300 : 80000;
    for (size_t i = 0; i < g.count; i++) {
        bmx_store_scalar(dtype, at(&g, i), range * (bmx_uniform(&generator) - 0.2));
        for (size_t byte = 0; byte < g.size && i % 4 == 3; byte++)
            ((uint8_t *)at(&g, i))[byte] = (uint8_t)(256 * bmx_uniform(&generator));
    }
    g.view.scale = scale;
    g.view.zero_point = (int32_t)(10 * scale);
    return g;
}

static void check_difference(bmx_dtype dtype, const size_t left[RANK], const size_t right[RANK],
                             size_t step, float scale)
{
    const size_t shape[RANK] = {bmx_max(left[0], right[0]), bmx_max(left[1], right[1]),
                                bmx_max(left[2], right[2])};
    const guarded a = make_operand(dtype, left, step, scale),
                  b = make_operand(dtype, right, 1, scale / 2);
    guarded want = make(dtype, shape, 1);
    want.view.scale = 3 * scale;
    require(use(bmx_isas) && bmx_squared_difference(&a.view, &b.view, NULL, &want.view) == BMX_OK);
    for (const bmx_isa *isa = bmx_isas + 1; isa->name && use(isa); isa++) {
        guarded got = make(dtype, shape, step);
        got.view.scale = want.view.scale;
        require(bmx_squared_difference(&a.view, &b.view, NULL, &got.view) == BMX_OK);
        compare("squared_difference", &got, &want, 0, 0);
        release(got);
    }
    release(a);
    release(b);
    release(want);
}

static void check_softmaxes(bmx_dtype dtype, int turn)
{
    /* Every tail of a vector and of a batch, along the lanes and across them. */
    for (size_t n = 1; n <= 130; n += n < 70 ? 1 : 15) {
        const size_t step = 1 + (n % 5 == 0);
        check_softmax(dtype, (size_t[]){1, n % 2 ? 3 : 19, n}, BMX_AXIS(2), step, turn++ % 3);
        check_softmax(dtype, (size_t[]){2, 1 + n % 9, n}, BMX_AXIS(1), step, turn++ % 3);
    }
    /* Several tiles, groups in pieces, and groups that are not one run. */
    static const struct {
        size_t shape[RANK];
        bmx_axes axes;
    } cases[] = {{{1, 1030, 3}, 4},  {{1, 131, 272}, 2}, {{2100, 1, 17}, 1},
                 {{1, 1, 33001}, 4}, {{5, 9, 40}, 5},    {{40, 11, 2}, 5}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        check_softmax(dtype, cases[c].shape, cases[c].axes, 1, turn++ % 3);
}

static void check_differences(bmx_dtype dtype, float scale)
{
    for (size_t n = 1; n <= 67; n += 3)
        check_difference(dtype, (size_t[]){1, 1, n}, (size_t[]){1, 1, n}, 1 + (n % 5 == 0), scale);
    check_difference(dtype, (size_t[]){1, 3, 1}, (size_t[]){1, 3, 531}, 1, scale);
    check_difference(dtype, (size_t[]){9, 1, 21}, (size_t[]){1, 7, 21}, 1, scale);
}

int main(void)
{
    static const bmx_dtype floats[] = {BMX_FLOAT32, BMX_FLOAT16, BMX_BFLOAT16, BMX_FLOAT64};
    static const bmx_dtype quantised[] = {BMX_INT8, BMX_UINT8, BMX_INT16};
    generator = bmx_random_stream(1, 0);
    for (int f = 0; f < 4; f++)
        check_softmaxes(floats[f], f);
    for (int dtype = 0; dtype <= BMX_UINT32; dtype++)
        check_differences((bmx_dtype)dtype, 0);
    for (int q = 0; q < 3; q++)
        check_differences(quantised[q], 0.7f);
    printf("%d passed, %d failed\n", checked - failed, failed);
    return exit_status(failed);
}
