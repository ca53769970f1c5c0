/* Checks the gradient of log densities against differences of the scalar reference's, on every
 * instruction set that this processor has. Needs no test framework, so that it also runs
 * cross-compiled. */
#include <stdlib.h>

#include "bellmix/bellmix.h"
#include "core/random.h"
#include "isas.h"

enum { N = 67, K = 11, D = 13, Q = 5 };

static double x[N * D], means[K * D], loadings[K * Q * D], weights[K], df[K];
static double diagonals[K * D], matrices[K * D * D];
static float short_x[N * D];

static void make_case(void)
{
    bmx_random random = bmx_random_stream(1, 0);
    bmx_normals(&random, sizeof x / sizeof *x, x);
    bmx_normals(&random, sizeof means / sizeof *means, means);
    bmx_normals(&random, sizeof loadings / sizeof *loadings, loadings);
    for (size_t i = 0; i < sizeof x / sizeof *x; i++)
        x[i] = short_x[i] = (float)(3 * x[i]);
    for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++) {
        const size_t j = i / D / D, a = i / D % D, b = i % D;
        for (size_t f = j * Q; f < (j + 1) * Q; f++)
            matrices[i] += loadings[f * D + a] * loadings[f * D + b];
        matrices[i] += a == b ? diagonals[j * D + a] = 1 + (double)((a + j) % 4) : 0;
        weights[j] = 1.0 / K;
        df[j] = 2 + (double)j;
    }
}

static bmx_status differentiate(const bmx_model *model, double *slopes)
{
    static double moved[N * D], sides[2][N];
    const double step = 1e-5;
    const bmx_rows rows = {sizeof rows, moved, .n_rows = N, .n_columns = D};
    bmx_status status = BMX_OK;
    setenv("BELLMIX_ISA", "scalar", 1);
    for (size_t a = 0; a < D; a++) {
        for (size_t side = 0; side < 2 && status == BMX_OK; side++) {
            for (size_t i = 0; i < sizeof x / sizeof *x; i++)
                moved[i] = x[i] + (i % D != a ? 0 : side ? step : -step);
            status = bmx_evaluate(model, &rows, NULL,
                                  &(bmx_outputs){sizeof(bmx_outputs), .log_density = sides[side]});
        }
        for (size_t i = 0; i < N; i++)
            slopes[i * D + a] = (sides[1][i] - sides[0][i]) / (2 * step);
    }
    return status;
}

static bool agrees(const bmx_model *model, bmx_dtype dtype, const double *want)
{
    const bool is_short = dtype == BMX_FLOAT32;
    const bmx_rows rows = {sizeof rows, is_short ? (void *)short_x : x, dtype, .n_rows = N,
                           .n_columns = D};
    BMX_OWNED void *got = bmx_alloc(sizeof x / sizeof *x, bmx_dtype_size(dtype));
    bool near = bmx_log_density_gradient(model, &rows, NULL, got) == BMX_OK;
    for (size_t i = 0; near && i < sizeof x / sizeof *x; i++)
        near = fabs(bmx_element(got, dtype, i) - want[i]) < (is_short ? 1e-4 : 1e-7);
    return near;
}

static bool fails(const char *what, bmx_parameters p)
{
    static double want[N * D];
    p.size = sizeof p;
    p.n_components = K;
    p.n_columns = D;
    p.weights = weights;
    p.means = means;
    bmx_model *model = NULL;
    bool failed = bmx_model_create(&p, &model) || differentiate(model, want);
    if (failed)
        printf("%s: %s\n", what, bmx_last_error());
    for (const bmx_isa *isa = bmx_isas; isa->name && !failed; isa++) {
        setenv("BELLMIX_ISA", isa->name, 1);
        failed = isa->supported() &&
                 !(agrees(model, BMX_FLOAT64, want) && agrees(model, BMX_FLOAT32, want));
        if (failed)
            printf("%s, %s: the gradient is wrong\n", isa->name, what);
    }
    bmx_model_free(model);
    return failed;
}

int main(void)
{
    make_case();
    bool failed = fails("full", (bmx_parameters){.spread = matrices});
    failed |= fails("tied", (bmx_parameters){.covariance = BMX_TIED, .spread = matrices});
    failed |= fails("diag", (bmx_parameters){.covariance = BMX_DIAG, .spread = diagonals});
    failed |=
        fails("spherical", (bmx_parameters){.covariance = BMX_SPHERICAL, .spread = diagonals});
    failed |= fails("Student's t", (bmx_parameters){.spread = matrices, .df = df});
    failed |= fails("factors", (bmx_parameters){.covariance = BMX_DIAG,
                                                .spread = diagonals,
                                                .loadings = loadings,
                                                .n_factors = Q});
    return exit_status(failed);
}
