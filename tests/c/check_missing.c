/* Checks the kernels for missing values, on every instruction set that this processor has. Each row
 * is compared with the marginal and conditional models of its own pattern, which share no code with
 * them. Needs no test framework, so that it also runs cross-compiled, under an emulator. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/bellmix.h"
#include "core/random.h"
#include "isas.h"
#include "mixture/model/stats.h"

enum { N = 60, MAX_D = 14, MAX_K = 9 };

static char context[100];

static void require(bool ok, const char *what)
{
    if (!ok) {
        printf("%s: %s (%s)\n", context, what, bmx_last_error());
        exit(1);
    }
}

#define OK(call) require((call) == BMX_OK, #call)
#define NEAR(got, want) require(fabs((got) - (want)) < 1e-10, #got " differs")

static bmx_model *random_model(bmx_covariance type, size_t k, size_t d, bmx_random *random)
{
    double weights[MAX_K], means[MAX_K * MAX_D], covariances[MAX_K * MAX_D * MAX_D];
    for (size_t j = 0; j < k; j++)
        weights[j] = 1 / (double)k;
    bmx_normals(random, k * d, means);
    for (size_t i = 0; i < bmx_covariance_count(type, k, d); i++) {
        const bool on_diagonal = !bmx_is_matrix(type) || i / d % d == i % d;
        covariances[i] = on_diagonal ? 0.5 + bmx_uniform(random) : 0.2 * bmx_uniform(random) - 0.1;
    }
    const bmx_parameters parameters = {.size = sizeof parameters,
                                       .covariance = type,
                                       .n_components = k,
                                       .n_columns = d,
                                       .weights = weights,
                                       .means = means,
                                       .spread = covariances,
                                       .form = BMX_PRECISION_FACTORS};
    bmx_model *model = NULL;
    OK(bmx_model_create(&parameters, &model));
    return model;
}

/* Adds a row's expected statistics under component j of its conditional model, `rest`. */
static void add_expected(const bmx_model *rest, size_t j, const double *x, bmx_sums *sums)
{
    const size_t d = sums->d, m = rest->d;
    const bmx_mixture view = bmx_model_view(rest);
    const double resp = rest->weights[j];
    const bool matrix = bmx_is_matrix(sums->covariance);
    double e[MAX_D], *second = bmx_second(sums, j);
    size_t place[MAX_D];
    sums->counts[j] += resp;
    for (size_t a = 0, next = 0; a < d; a++) {
        place[a] = isnan(x[a]) ? next++ : m;
        e[a] = (place[a] < m ? rest->means[j * m + place[a]] : x[a]) - sums->centres[j * d + a];
        sums->first[j * d + a] += resp * e[a];
        for (size_t b = matrix ? 0 : a; b <= a; b++) {
            double doubt = 0;
            if (place[a] < m && place[b] < m)
                doubt = matrix ? view.covariances[bmx_covariance_offset(view.covariance, m, j) +
                                                  place[a] * m + place[b]]
                               : bmx_variance(&view, j, place[a]);
            second[matrix ? a * d + b : a] += resp * (e[a] * e[b] + doubt);
        }
    }
}

static void check_row(const bmx_model *model, const double *x, double density, const double *filled,
                      bmx_sums *sums)
{
    size_t columns[MAX_D], count = 0;
    double values[MAX_D], want;
    for (size_t a = 0; a < model->d; a++) {
        columns[count] = a;
        values[count] = x[a];
        count += !isnan(x[a]);
    }
    bmx_model *marginal = NULL, *rest = NULL;
    const bmx_rows row = {.size = sizeof row, .data = values, .n_rows = 1, .n_columns = count};
    OK(bmx_marginal(model, columns, count, &marginal));
    OK(bmx_log_likelihood(marginal, &row, NULL, &want, NULL));
    NEAR(density, want);
    OK(bmx_condition(model, columns, values, count, &rest));
    for (size_t a = 0, place = 0; a < model->d; place += isnan(x[a++]) != 0) {
        want = isnan(x[a]) ? 0 : x[a];
        for (size_t j = 0; isnan(x[a]) && j < model->k; j++)
            want += rest->weights[j] * rest->means[j * rest->d + place];
        NEAR(filled[a], want);
    }
    for (size_t j = 0; j < model->k; j++)
        add_expected(rest, j, x, sums);
    bmx_model_free(marginal);
    bmx_model_free(rest);
}

static void check(bmx_covariance type, size_t k, size_t d)
{
    bmx_random random = bmx_random_stream(k, d);
    bmx_model *model = random_model(type, k, d, &random);
    double x[N * MAX_D], densities[N], filled[N * MAX_D];
    OK(bmx_sample(model, 0, 0, N, x, NULL));
    /* Every row has an observed and a missing value, and the first 40 make one long run. */
    for (size_t i = 0; i < N; i++)
        for (size_t a = 1; a < d; a++)
            if (i < 40 ? a != 2 : a == 1 + i % (d - 1) || bmx_uniform(&random) < 0.3)
                x[i * d + a] = NAN;
    const bmx_rows rows = {sizeof rows, x, .n_rows = N, .n_columns = d,
                           .missing = BMX_MISSING_MARGINALIZE};
    bmx_stats *got = NULL, *want = NULL;
    OK(bmx_evaluate(model, &rows, NULL,
                    &(bmx_outputs){sizeof(bmx_outputs), .log_density = densities}));
    OK(bmx_impute(model, &rows, NULL, filled, NULL));
    OK(bmx_stats_create(model, &got));
    OK(bmx_stats_create(model, &want));
    OK(bmx_accumulate(model, &rows, NULL, got));
    memcpy(want->sums.centres, got->sums.centres, k * d * sizeof(double));
    for (size_t i = 0; i < N; i++)
        check_row(model, x + i * d, densities[i], filled + i * d, &want->sums);
    for (size_t i = 0; i < bmx_stats_count(type, k, d); i++)
        NEAR(got->sums.centres[i], want->sums.centres[i]);
    bmx_stats_free(got);
    bmx_stats_free(want);
    bmx_model_free(model);
}

int main(void)
{
    static const size_t shapes[][2] = {{1, 2}, {3, 5}, {MAX_K, MAX_D}};
    for (const bmx_isa *isa = bmx_isas; isa->name; isa++) {
        if (!isa->supported())
            continue;
        setenv("BELLMIX_ISA", isa->name, 1);
        for (size_t i = 0; i < 4 * sizeof shapes / sizeof *shapes; i++) {
            const size_t k = shapes[i / 4][0], d = shapes[i / 4][1];
            snprintf(context, sizeof context, "%s, %s, k = %zu, d = %zu", isa->name,
                     bmx_form_name((bmx_covariance)(i % 4)), k, d);
            check((bmx_covariance)(i % 4), k, d);
        }
    }
    return exit_status(0);
}
