/* Checks the kernels for factors, measurement errors and Student's t, on every instruction set that
 * this processor has. Each is set up to describe one mixture of full Gaussians, which the scalar
 * reference scores. Needs no test framework, so that it also runs cross-compiled. */
#include <stdlib.h>

#include "bellmix/bellmix.h"
#include "core/random.h"
#include "isas.h"
#include "mixture/model/stats.h"

enum { N = 131, K = 3, D = 13, Q = 9 };

static double x[N * D], means[K * D], loadings[K * Q * D], errors[N * D];
static double diagonals[K * D], deconvolved[K * D * D], whole[K * D * D];

typedef struct {
    double densities[N], counts[K];
} result;

static void make_case(void)
{
    bmx_random random = bmx_random_stream(1, 0);
    bmx_normals(&random, sizeof x / sizeof *x, x);
    bmx_normals(&random, sizeof means / sizeof *means, means);
    bmx_normals(&random, sizeof loadings / sizeof *loadings, loadings);
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        errors[i] = 0.5;
    for (size_t i = 0; i < sizeof whole / sizeof *whole; i++) {
        const size_t j = i / D / D, a = i / D % D, b = i % D;
        for (size_t f = j * Q; f < (j + 1) * Q; f++)
            whole[i] += loadings[f * D + a] * loadings[f * D + b];
        whole[i] += a == b ? diagonals[j * D + a] = 1 + (double)a : 0;
        deconvolved[i] = whole[i] - (a == b) * 0.25;
    }
}

static result run(const char *isa, bmx_parameters p, bool has_errors)
{
    setenv("BELLMIX_ISA", isa, 1);
    p.size = sizeof p;
    p.n_components = K;
    p.n_columns = D;
    p.weights = (double[]){0.2, 0.3, 0.5};
    p.means = means;
    const bmx_rows rows = {sizeof rows,
                           x,
                           .n_rows = N,
                           .n_columns = D,
                           .error_kind = has_errors ? BMX_STANDARD_ERRORS : BMX_NO_ERRORS,
                           .errors = has_errors ? errors : NULL};
    result r = {0};
    bmx_model *model = NULL;
    bmx_stats *stats = NULL;
    if (bmx_model_create(&p, &model) ||
        bmx_evaluate(model, &rows, NULL,
                     &(bmx_outputs){sizeof(bmx_outputs), .log_density = r.densities}) ||
        bmx_stats_create(model, &stats) || bmx_accumulate(model, &rows, NULL, stats) ||
        bmx_stats_totals(stats, NULL, NULL, r.counts))
        printf("%s: %s\n", isa, bmx_last_error());
    bmx_stats_free(stats);
    bmx_model_free(model);
    return r;
}

static bool differs(const char *isa, const char *what, result got, const result *want)
{
    double error = 0;
    for (size_t i = 0; i < N; i++)
        error += fabs(got.densities[i] - want->densities[i]) +
                 fabs(got.counts[i % K] - want->counts[i % K]);
    const bool near = error / N < 1e-9 && want->counts[0] > 0;
    if (!near)
        printf("%s, %s: off by %g\n", isa, what, error / N);
    return !near;
}

int main(void)
{
    make_case();
    const result want = run("scalar", (bmx_parameters){.spread = whole}, false);
    const bmx_parameters factors = {
        .covariance = BMX_DIAG, .spread = diagonals, .loadings = loadings, .n_factors = Q};
    const bmx_parameters student = {.spread = whole, .df = (double[]){1e15, 1e15, 1e15}};
    bool failed = false;
    for (const bmx_isa *isa = bmx_isas; isa->name; isa++) {
        if (!isa->supported())
            continue;
        const char *name = isa->name;
        failed |= differs(name, "factors", run(name, factors, false), &want);
        failed |= differs(name, "errors", run(name, (bmx_parameters){.spread = deconvolved}, true),
                          &want);
        failed |= differs(name, "Student's t", run(name, student, false), &want);
    }
    return exit_status(failed);
}
