/* Tests of tensors and graphs in the caller's own memory and queue, after device_memory.h. */
#ifndef BMX_TEST_DEVICE_TENSORS_H
#define BMX_TEST_DEVICE_TENSORS_H

#include "core/memory.h"
#include "device_memory.h"

typedef bmx_status softmax_fn(const bmx_tensor *, bmx_axes, const bmx_compute *,
                              const bmx_tensor *);

/* The same view of the same values, on the host and on the device. */
typedef struct {
    bmx_tensor here, there;
    size_t count; /* elements in the memory */
} twins;

static uint64_t seed = 1;

static size_t below(size_t n)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(seed >> 33) % n;
}

/* A view with its axes in any order, some with gaps or reversed, at any offset. */
static twins new_twins(bmx_dtype dtype, size_t rank, const size_t *shape, bool tidy)
{
    bmx_tensor t = {.size = sizeof t, .dtype = dtype, .rank = rank, .strided = true};
    const size_t size = bmx_dtype_size(dtype), turn = tidy ? 0 : below(rank);
    size_t span = 1;
    t.offset = below(2) ? below(20) : 0;
    for (size_t i = rank; i-- > 0;) {
        const size_t a = (i + turn) % rank;
        span = tidy || below(4) ? span : below(2) ? 2 * span : bmx_round_up(span, 16);
        const bool reversed = !tidy && below(6) == 0;
        t.shape[a] = shape[a];
        t.strides[a] = reversed ? -(int64_t)span : (int64_t)span;
        t.offset += reversed ? span * (shape[a] - 1) : 0;
        span *= shape[a];
    }
    twins made = {t, t, span + 24};
    made.here.data = malloc(made.count * size);
    assert_non_null(made.here.data);
    for (size_t i = 0; i < made.count; i++) {
        if (dtype == BMX_FLOAT32)
            ((float *)made.here.data)[i] = (float)below(20000) / 1000 - 10;
        else /* as float16, these lie in (-8, 8) */
            ((uint16_t *)made.here.data)[i] =
                (uint16_t)(0x3800 + below(0x1000) + 0x8000 * below(2));
    }
    made.there.data = new_buffer(made.count * size);
    made.there.on_device = true;
    write_later(made.there.data, made.here.data, made.count * size);
    read_now(&(char){0}, made.there.data, 1);
    return made;
}

static void free_twins(twins *t)
{
    free(t->here.data);
    free_buffer(t->there.data);
}

/* A log sum near 0 has lost digits to its peak. */
typedef enum { EXACT, PROBABILITIES, LOGS } match;

/* Compares all the memory, so a write outside the view shows too. */
static void assert_twins_agree(const twins *t, match closeness)
{
    const size_t size = bmx_dtype_size(t->here.dtype);
    void *got = malloc(t->count * size);
    assert_non_null(got);
    read_now(got, t->there.data, t->count * size);
    if (closeness == EXACT)
        assert_memory_equal(got, t->here.data, t->count * size);
    for (size_t i = 0; closeness != EXACT && i < t->count; i++) {
        if (t->here.dtype == BMX_FLOAT32) {
            const double want = ((const float *)t->here.data)[i];
            assert_near(((const float *)got)[i], want,
                        1e-6 * fabs(want) + (closeness == LOGS ? 2e-6 : 0));
        } else {
            assert_near(((const uint16_t *)got)[i], ((const uint16_t *)t->here.data)[i], 1);
        }
    }
    free(got);
}

static size_t random_shape(size_t *shape)
{
    static const size_t lengths[] = {1, 2, 3, 8, 10, 16, 21, 64, 100, 257, 1000, 7001, 30000};
    const size_t rank = 1 + below(4);
    size_t count = 1;
    for (size_t a = 0; a < rank; a++) {
        do
            shape[a] = lengths[below(sizeof lengths / sizeof *lengths)];
        while (count * shape[a] > 60000);
        count *= shape[a];
    }
    return rank;
}

static void softmax_of_any_view_is_the_cpus(void **state)
{
    (void)state;
    softmax_fn *const functions[] = {bmx_softmax, bmx_log_softmax, bmx_logsumexp};
    for (size_t round = 0; round < 300; round++) {
        size_t shape[4];
        const size_t rank = random_shape(shape), kind = round % 3;
        const bmx_dtype dtype = round % 2 ? BMX_FLOAT32 : BMX_FLOAT16;
        const bmx_axes axes = below(2) ? BMX_AXIS(below(rank)) : 1 + below(BMX_AXIS(rank) - 1);
        const bool tidy = below(2), in_place = kind < 2 && below(2);
        twins x = new_twins(dtype, rank, shape, tidy);
        for (size_t a = 0; a < rank; a++)
            shape[a] = kind == 2 && axes & BMX_AXIS(a) ? 1 : shape[a];
        twins out = in_place ? x : new_twins(dtype, rank, shape, tidy);
        assert_ok(functions[kind](&x.here, axes, NULL, &out.here));
        assert_ok(functions[kind](&x.there, axes, &compute, &out.there));
        assert_twins_agree(&out, kind ? LOGS : PROBABILITIES);
        free_twins(&x);
        if (!in_place)
            free_twins(&out);
    }
}

static void squared_difference_of_any_view_is_the_cpus(void **state)
{
    (void)state;
    const bmx_dtype dtypes[] = {BMX_FLOAT32, BMX_FLOAT16, BMX_INT16};
    for (size_t round = 0; round < 120; round++) {
        size_t shape[4];
        const size_t rank = random_shape(shape);
        const bool tidy = below(3);
        twins out = new_twins(dtypes[round % 3], rank, shape, tidy);
        twins a = new_twins(dtypes[round % 3], rank, shape, tidy);
        for (size_t axis = 0; axis < rank; axis++)
            shape[axis] = below(3) ? shape[axis] : 1;
        twins b = new_twins(dtypes[round % 3], rank, shape, tidy);
        assert_ok(bmx_squared_difference(&a.here, &b.here, NULL, &out.here));
        assert_ok(
            bmx_squared_difference(&a.there, below(4) ? &b.there : &b.here, &compute, &out.there));
        assert_twins_agree(&out, EXACT);
        free_twins(&a);
        free_twins(&b);
        free_twins(&out);
    }
}

/* The first round loads the kernels. In the second, a call that waited would never return. */
static void tensor_calls_are_only_enqueued(void **state)
{
    (void)state;
    const size_t beyond_any_chip = 1 << 20;
    twins x = new_twins(BMX_FLOAT32, 1, &beyond_any_chip, true);
    twins y = new_twins(BMX_FLOAT32, 1, &beyond_any_chip, true);
    for (int held = 0; held < 2; held++) {
        assert_ok(bmx_squared_difference(&x.here, &y.here, NULL, &y.here));
        assert_ok(bmx_log_softmax(&x.here, BMX_ALL_AXES, NULL, &x.here));
        if (held)
            hold_queue();
        assert_ok(bmx_squared_difference(&x.there, &y.there, &compute, &y.there));
        assert_ok(bmx_log_softmax(&x.there, BMX_ALL_AXES, &compute, &x.there));
        if (held)
            release_queue();
        assert_twins_agree(&x, LOGS);
    }
    free_twins(&x);
    free_twins(&y);
}

static void a_graph_is_only_enqueued(void **state)
{
    (void)state;
    const float points[] = {9, 1, 1, 0, .5f, 3, 2}, first_resps[] = {.122001f, .444329f, .004179f};
    float resps[3 + 6];
    bmx_tensor x = {.size = sizeof x, .dtype = BMX_FLOAT32, .rank = 2, .shape = {BMX_BATCH, 2}};
    bmx_model *model = known_model();
    bmx_graph *graph = NULL;
    bmx_program *program = NULL;
    assert_ok(bmx_graph_create(&graph));
    assert_ok(bmx_graph_input(graph, "x", &x));
    assert_ok(bmx_graph_mixture(graph, "joints", "x", model));
    assert_ok(bmx_graph_softmax(graph, "p", "joints", BMX_AXIS(1)));
    assert_ok(bmx_graph_output(graph, "p"));
    assert_ok(bmx_graph_compile(graph, 3, &compute, &program));
    x.shape[0] = 3;
    x.on_device = true;
    bmx_tensor p = x;
    x.data = new_buffer(sizeof points);
    p.data = new_buffer(sizeof resps);
    write_later(x.data, points, sizeof points);
    for (size_t held = 0; held < 2; held++) {
        x.offset = held;
        p.offset = 3 * held;
        if (held)
            hold_queue();
        assert_ok(bmx_program_run(program, 2, (const char *const[]){"x", "p"},
                                  (const bmx_tensor *const[]){&x, &p}));
        if (held)
            release_queue();
        read_now(resps, p.data, sizeof resps);
    }
    for (size_t i = 0; i < 3; i++)
        assert_near(resps[3 + 2 * i], first_resps[i], 2e-6);
    bmx_program_free(program);
    bmx_graph_free(graph);
    bmx_model_free(model);
    free_buffer(x.data);
    free_buffer(p.data);
}

/* `unfit` cannot hold 16 floats that go up, or else down, from its start. */
static void check_unfit_tensor(void *unfit, int64_t stride, const char *cause)
{
    twins x = new_twins(BMX_FLOAT32, 1, &(size_t){16}, true);
    bmx_tensor out = x.there;
    out.data = unfit;
    out.offset = 0;
    out.strides[0] = stride;
    assert_refused(bmx_softmax(&x.there, BMX_ALL_AXES, &compute, &out), BMX_ERR_ARGUMENT, cause);
    free_twins(&x);
}

#define DEVICE_TENSOR_TESTS                                                                        \
    cmocka_unit_test(softmax_of_any_view_is_the_cpus),                                             \
        cmocka_unit_test(squared_difference_of_any_view_is_the_cpus),                              \
        cmocka_unit_test(tensor_calls_are_only_enqueued),                                          \
        cmocka_unit_test(a_graph_is_only_enqueued)

#endif
