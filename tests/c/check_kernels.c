/* Checks every instruction set that this processor has against the scalar reference, on every
 * route. Rows and outputs end at a guard page, so an overrun faults. Needs no test framework, so
 * that it also runs cross-compiled, under an emulator. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/cpu/cpu.h"
#include "bellmix/bellmix.h"
#include "core/random.h"
#include "isas.h"
#include "mixture/model/stats.h"

typedef struct {
    size_t n, d, k;
    bmx_covariance covariance;
    bmx_dtype dtype;
    double separation; /* of the means, in standard deviations */
    double offset;
    bool weighted, float64, outlier;
} problem;

typedef struct {
    void *log_density, *sparse_density, *responsibilities, *log_responsibilities, *mahalanobis;
    void *top_log_joint;
    int64_t *labels, *top_components;
    double likelihood;
    bmx_stats *soft, *hard;
    size_t seeds[4];
} results;

static struct {
    void *base;
    size_t size;
} mappings[64];
static size_t n_mappings;
static char context[200];
static int failures;

static void require(bool ok)
{
    if (!ok) {
        printf("%s: %s\n", context, bmx_last_error());
        exit(1);
    }
}

/* Poisoned memory whose last byte comes just before an unmapped page. */
static void *guarded(size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = bmx_round_up(size, page) + page;
    char *base = mmap(NULL, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(base != MAP_FAILED && mprotect(base + whole - page, page, PROT_NONE) == 0);
    mappings[n_mappings].base = base;
    mappings[n_mappings++].size = whole;
    return memset(base + whole - page - size, 0xff, size);
}

static void release_down_to(size_t count)
{
    for (; n_mappings > count; n_mappings--)
        munmap(mappings[n_mappings - 1].base, mappings[n_mappings - 1].size);
}

static bmx_model *make_model(const problem *p, bmx_random *random)
{
    const size_t k = p->k, d = p->d, step = bmx_diagonal_step(p->covariance, d);
    const size_t count = bmx_covariance_count(p->covariance, k, d);
    double *weights = guarded(k * sizeof(double)), *means = guarded(k * d * sizeof(double));
    double *factors = guarded(count * sizeof(double));
    bmx_normals(random, k * d, means);
    /* Sums are centred on the means as floats. Without an offset, those are the means themselves,
     * as in a first pass; with one, they differ, as in a repeated pass. */
    for (size_t i = 0; i < k * d; i++)
        means[i] = p->offset + (float)(means[i] * p->separation / sqrt((double)d));
    bmx_normals(random, count, factors);
    for (size_t i = 0; i < count; i++)
        factors[i] *= i % d > i / d % d ? 0.3 / sqrt((double)d) : 0;
    for (size_t j = 0; j < k; j++) {
        weights[j] = j == 2 ? 0 : 0.1 + bmx_uniform(random);
        for (size_t a = 0; a < d; a++)
            factors[bmx_covariance_offset(p->covariance, d, j) + a * step] =
                0.8 + 0.4 * bmx_uniform(random);
    }
    bmx_model *model = NULL;
    require(bmx_model_create(&(bmx_parameters){.size = sizeof(bmx_parameters),
                                               .covariance = p->covariance,
                                               .n_components = k,
                                               .n_columns = d,
                                               .weights = weights,
                                               .means = means,
                                               .spread = factors,
                                               .form = BMX_PRECISION_FACTORS,
                                               .unnormalized = true},
                             &model) == BMX_OK);
    return model;
}

/* The gaps that a stride leaves hold NaN. */
static bmx_rows make_rows(const problem *p, const bmx_model *model, bmx_random *random)
{
    const size_t n = p->n, d = p->d, stride = d + n % 3;
    double *drawn = guarded(n * d * sizeof(double)), *weights = guarded(n * sizeof(double));
    void *data = guarded(((n - 1) * stride + d) * bmx_dtype_size(p->dtype));
    require(bmx_sample(model, n, 0, n, drawn, NULL) == BMX_OK);
    for (size_t i = 0; i < n; i++) {
        weights[i] = i % 7 == 3 ? 0 : bmx_uniform(random);
        for (size_t a = 0; a < d; a++)
            if (p->dtype == BMX_UINT8)
                ((uint8_t *)data)[i * stride + a] = (uint8_t)fmin(fabs(drawn[i * d + a]), 255);
            else
                bmx_set_element(data, p->dtype, i * stride + a, drawn[i * d + a]);
    }
    /* Its square overflows; with no weight, it leaves the sums comparable. */
    if (p->outlier && p->dtype != BMX_UINT8 && n > 3 && p->weighted)
        bmx_set_element(data, p->dtype, 3 * stride, p->dtype == BMX_FLOAT64 ? 1e160 : 1e25);
    return (bmx_rows){.size = sizeof(bmx_rows),
                      .data = data,
                      .dtype = p->dtype,
                      .n_rows = n,
                      .n_columns = d,
                      .stride = stride,
                      .weights = p->weighted ? weights : NULL};
}

static bmx_stats *e_step(bmx_session *session, const bmx_model *model, bmx_pass pass)
{
    const bmx_mixture mixture = bmx_model_view(model);
    bmx_stats *stats = NULL;
    require(bmx_stats_create(model, &stats) == BMX_OK);
    for (size_t i = 0; i < model->k * model->d; i++)
        stats->sums.centres[i] = (float)model->means[i];
    require(bmx_cpu_backend.e_step(session, &mixture, &pass, &stats->sums) == BMX_OK);
    return stats;
}

static size_t n_top(const problem *p)
{
    return bmx_min(p->k, 3);
}

static results run(bmx_cpu_setup setup, const problem *p, const bmx_model *model,
                   const bmx_rows *rows)
{
    static const double uniforms[] = {0, 0, 0.31, 0.77, 0.52, 0.09, 0.93, 0.4};
    const size_t n = p->n, k = p->k, width = p->dtype == BMX_FLOAT64 ? 8 : 4;
    results r = {.log_density = guarded(n * width),
                 .sparse_density = guarded(n * width),
                 .responsibilities = guarded(n * k * width),
                 .log_responsibilities = guarded(n * k * width),
                 .mahalanobis = guarded(n * k * width),
                 .top_log_joint = guarded(n * n_top(p) * width),
                 .labels = guarded(n * sizeof(int64_t)),
                 .top_components = guarded(n * n_top(p) * sizeof(int64_t))};
    const bmx_outputs every = {.log_density = r.log_density,
                               .responsibilities = r.responsibilities,
                               .log_responsibilities = r.log_responsibilities,
                               .mahalanobis = r.mahalanobis,
                               .n_top = n_top(p),
                               .top_components = r.top_components,
                               .top_log_joint = r.top_log_joint};
    const bmx_outputs sparse = {.log_density = r.sparse_density, .labels = r.labels};
    const bmx_mixture mixture = bmx_model_view(model);
    const bmx_compute compute = {.n_threads = 2};
    double *floors = guarded(k * sizeof(double));
    for (size_t j = 0; j < k; j++)
        floors[j] = bmx_negligible(p->dtype) / (double)k;

    bmx_session *session = NULL;
    require(bmx_cpu_open(setup, rows, &compute, false, &session) == BMX_OK);
    require(bmx_cpu_backend.evaluate(session, &mixture, &every, NULL) == BMX_OK);
    require(bmx_cpu_backend.evaluate(session, &mixture, &sparse, &r.likelihood) == BMX_OK);
    r.soft = e_step(session, model, (bmx_pass){.floors = floors, .float64 = p->float64});
    r.hard = e_step(session, model, (bmx_pass){.hard = true, .float64 = p->float64});
    if (!p->outlier)
        require(bmx_cpu_backend.seed(session, 4, 2, uniforms, r.seeds) == BMX_OK);
    bmx_cpu_backend.close(session);
    return r;
}

static void expect(const char *what, size_t index, double got, double want, double tolerance)
{
    if (got != want && !(fabs(got - want) <= tolerance) && failures++ < 30)
        printf("%s: %s[%zu] is %.17g, not %.17g\n", context, what, index, got, want);
}

static void compare(const char *what, const problem *p, const void *got, const void *want,
                    size_t count, double absolute, double relative)
{
    const bmx_dtype type = p->dtype == BMX_FLOAT64 ? BMX_FLOAT64 : BMX_FLOAT32;
    for (size_t i = 0; i < count; i++) {
        const double expected = bmx_element(want, type, i);
        expect(what, i, bmx_element(got, type, i), expected, absolute + relative * fabs(expected));
    }
}

/* Deviations are near 1, so sums are compared for each unit of weight and of scatter. */
static void compare_sums(const char *what, const bmx_sums *got, const bmx_sums *want, double unit)
{
    const size_t k = want->k, d = want->d, step = bmx_is_matrix(want->covariance) ? d + 1 : 1;
    const size_t size = bmx_second_count(want->covariance, 1, d);
    for (size_t j = 0; j < k; j++) {
        double scale = 1 + want->counts[j];
        for (size_t a = 0; a < d; a++)
            scale = fmax(scale, bmx_second(want, j)[a * step]);
        expect(what, j, got->counts[j], want->counts[j], unit * scale);
        for (size_t i = j * d; i < (j + 1) * d; i++)
            expect(what, i, got->first[i], want->first[i], unit * scale);
        for (size_t i = 0; i < size; i++)
            expect(what, i, bmx_second(got, j)[i], bmx_second(want, j)[i], unit * scale);
    }
}

/* The tolerances are those of docs/exactness.md, or tighter. */
static void compare_results(const problem *p, const results *got, const results *want)
{
    const bool float64 = p->dtype == BMX_FLOAT64;
    const double absolute = float64 ? 1e-9 : 1e-3, relative = float64 ? 1e-12 : 4e-6;
    const size_t n = p->n, k = p->k, top = n_top(p);
    compare("log density", p, got->log_density, want->log_density, n, absolute, relative);
    compare("sparse density", p, got->sparse_density, want->log_density, n, absolute, relative);
    compare("responsibilities", p, got->responsibilities, want->responsibilities, n * k,
            absolute / 2, 0);
    compare("their logs", p, got->log_responsibilities, want->log_responsibilities, n * k, absolute,
            relative);
    compare("distances", p, got->mahalanobis, want->mahalanobis, n * k, absolute, relative);
    compare("top scores", p, got->top_log_joint, want->top_log_joint, n * top, absolute, relative);
    bool near_ties = false;
    for (size_t i = 0; i < n; i++) {
        const bmx_dtype type = float64 ? BMX_FLOAT64 : BMX_FLOAT32;
        const size_t chosen[] = {(size_t)got->labels[i], (size_t)got->top_components[i * top]};
        for (size_t c = 0; c < 2; c++)
            expect("label", i, bmx_element(want->responsibilities, type, i * k + chosen[c]),
                   bmx_element(want->responsibilities, type, i * k + (size_t)want->labels[i]),
                   absolute / 10);
        near_ties |= top > 1 && bmx_element(want->top_log_joint, type, i * top) -
                                        bmx_element(want->top_log_joint, type, i * top + 1) <
                                    absolute / 10;
    }
    const double slack = absolute * (double)n / 10 + relative * fabs(want->likelihood);
    expect("likelihood", 0, got->likelihood, want->likelihood, slack);
    expect("likelihood", 1, got->soft->sums.log_likelihood, want->likelihood, slack);
    compare_sums("soft sums", &got->soft->sums, &want->soft->sums, absolute / 10);
    if (!near_ties)
        compare_sums("hard sums", &got->hard->sums, &want->hard->sums, absolute / 10);
    for (size_t j = 0; float64 && j < 4; j++)
        expect("seeds", j, (double)got->seeds[j], (double)want->seeds[j], 0);
}

static void free_results(results *r)
{
    bmx_stats_free(r->soft);
    bmx_stats_free(r->hard);
}

/* Returns the number of set-ups checked. */
static int check(const problem *p, bmx_random *random, int *failed)
{
    bmx_model *model = make_model(p, random);
    const bmx_rows rows = make_rows(p, model, random);
    results want = run((bmx_cpu_setup){bmx_isas, BMX_SCREEN_NEVER}, p, model, &rows);
    const size_t kept = n_mappings;
    int checked = 0;
    for (const bmx_isa *isa = bmx_isas + 1; isa->name; isa++) {
        const int last = p->covariance == BMX_DIAG ? BMX_SCREEN_THINNED : BMX_SCREEN_ALWAYS;
        for (int screening = 0; isa->supported() && screening <= last; screening++) {
            snprintf(context, sizeof context,
                     "%s screening=%d %s dtype=%d n=%zu d=%zu k=%zu separation=%g offset=%g",
                     isa->name, screening, bmx_form_name(p->covariance), p->dtype, p->n, p->d, p->k,
                     p->separation, p->offset);
            const int before = failures;
            results got = run((bmx_cpu_setup){isa, (bmx_screening)screening}, p, model, &rows);
            compare_results(p, &got, &want);
            free_results(&got);
            release_down_to(kept);
            *failed += failures > before;
            checked++;
        }
    }
    free_results(&want);
    release_down_to(0);
    bmx_model_free(model);
    return checked;
}

/* With an argument, it takes every second problem, to spare an emulator. */
int main(int argc, char **argv)
{
    (void)argv;
    const size_t step = argc > 1 ? 2 : 1;
    /* n, d, k: every tail of a vector, a tile and a block, and more than one chunk. */
    static const size_t shapes[][3] = {
        {1, 1, 1},    {67, 1, 5},   {700, 2, 3},   {129, 3, 17},   {65, 4, 2},  {33, 4, 300},
        {31, 5, 4},   {300, 6, 7},  {64, 7, 13},   {90, 8, 1},     {150, 8, 3}, {63, 9, 25},
        {17, 15, 9},  {200, 16, 6}, {70, 17, 11},  {1100, 24, 20}, {40, 39, 8}, {97, 65, 3},
        {35, 203, 2}, {21, 386, 2}, {140, 64, 18}, {70, 128, 5}};
    static const double separations[] = {2, 12, 3000};
    bmx_random random = bmx_random_stream(1, 0);
    int checked = 0, failed = 0;
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        for (size_t c = s % step; c < 12; c += step) {
            const bmx_dtype dtype = (bmx_dtype)(c % 3);
            const double far = dtype == BMX_FLOAT64 ? 1e6 : 1e4;
            const problem p = {shapes[s][0],
                               shapes[s][1],
                               shapes[s][2],
                               (bmx_covariance)(c / 3),
                               dtype,
                               separations[(s + c + c / 3) % (dtype == BMX_UINT8 ? 2 : 3)],
                               dtype == BMX_UINT8           ? 100
                               : bmx_uniform(&random) < 0.3 ? far
                                                            : 0,
                               .weighted = bmx_uniform(&random) < 0.6,
                               .float64 = bmx_uniform(&random) < 0.15,
                               .outlier = bmx_uniform(&random) < 0.4};
            checked += check(&p, &random, &failed);
        }
    }
    printf("%d passed, %d failed\n", checked - failed, failed);
    return exit_status(failed);
}
