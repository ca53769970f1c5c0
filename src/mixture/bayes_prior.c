/* Checking the prior, and filling in its defaults from the rows. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/bayes.h"
#include "mixture/centres.h"

static size_t place_arrays(bmx_bayes *b, bmx_covariance type, size_t k, size_t d, void *base)
{
    bmx_arena arena = {.base = base};
    bmx_take(&arena, 1, sizeof *b);
    b->mean = bmx_take(&arena, d, sizeof(double));
    b->covariance = bmx_take(&arena, bmx_covariance_count(type, 1, d), sizeof(double));
    b->scatter = bmx_take(&arena, d, sizeof(double));
    b->zeros = bmx_take(&arena, d, sizeof(double));
    b->concentrations = bmx_take(&arena, k, sizeof(double));
    b->remainders = bmx_take(&arena, k, sizeof(double));
    b->mean_precisions = bmx_take(&arena, k, sizeof(double));
    b->degrees_of_freedom = bmx_take(&arena, k, sizeof(double));
    b->counts = bmx_take(&arena, k, sizeof(double));
    b->terms = bmx_take(&arena, k, sizeof(double));
    return arena.used;
}

static bmx_status settle(double *value, double usual, double least, const char *name)
{
    *value = *value == 0 ? usual : *value;
    if (*value > least && isfinite(*value))
        return BMX_OK;
    return bmx_fail(BMX_ERR_ARGUMENT, "the prior's %s is %g; it must be finite and more than %g",
                    name, *value, least);
}

static bmx_status settle_numbers(bmx_prior *p, size_t k, size_t d)
{
    if ((unsigned)p->weight_prior > BMX_DIRICHLET_DISTRIBUTION)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_weight_prior", (int)p->weight_prior);
    bmx_status status = settle(&p->weight_concentration, 1 / (double)k, 0, "weight_concentration");
    if (status == BMX_OK)
        status = settle(&p->mean_precision, 1, 0, "mean_precision");
    if (status == BMX_OK)
        status = settle(&p->degrees_of_freedom, (double)d, (double)d - 1, "degrees_of_freedom");
    for (size_t a = 0; status == BMX_OK && p->mean && a < d; a++)
        if (!isfinite(p->mean[a]))
            status = bmx_fail(BMX_ERR_DATA, "the prior's mean is %g in column %zu", p->mean[a], a);
    return status;
}

/* A model of one component checks it, and evens out its two triangles. */
static bmx_status take_covariance(bmx_bayes *b, bmx_covariance type, size_t d)
{
    const bmx_parameters one = {.size = sizeof one,
                                .covariance = type,
                                .n_components = 1,
                                .n_columns = d,
                                .weights = &(double){1},
                                .means = b->zeros,
                                .spread = b->prior.covariance};
    bmx_model *model = NULL;
    const bmx_status status = bmx_model_create(&one, &model);
    if (status != BMX_OK)
        return status == BMX_ERR_MEMORY
                   ? status
                   : bmx_fail(
                         status,
                         "the prior's covariance is not finite, symmetric and positive definite");
    memcpy(b->covariance, model->covariances, bmx_covariance_count(type, 1, d) * sizeof(double));
    bmx_model_free(model);
    return BMX_OK;
}

/* A matrix is summed in float64, since components that the rows leave empty keep it as it is. */
static bmx_status measure_covariance(const bmx_fitter *f, bmx_bayes *b)
{
    const bmx_covariance type = f->options.covariance;
    const size_t d = f->job.rows.n_columns, step = bmx_diagonal_step(type, d);
    const double total = f->job.total_weight, unit = fmin(1, total / (double)f->job.n_positive);
    const double correction = total > unit ? total / (total - unit) : 1;
    if (!bmx_is_matrix(type)) {
        for (size_t a = 0; a < d; a++)
            b->covariance[a * step] += correction * f->column_variances[a] / (double)(step ? 1 : d);
        return BMX_OK;
    }
    bmx_stats *stats = NULL;
    bmx_status status = bmx_stats_alloc(BMX_FULL, 1, d, &stats);
    if (status == BMX_OK)
        status = bmx_group_rows(&f->job, f->column_means, bmx_typical_variance(f),
                                (bmx_accumulate_mode){.wide = true}, stats);
    for (size_t a = 0; status == BMX_OK && a < d; a++) {
        const double count = stats->sums.counts[0], *first = stats->sums.first;
        const double *second = stats->sums.second + a * d;
        for (size_t c = 0; c <= a; c++)
            b->covariance[a * d + c] = b->covariance[c * d + a] =
                correction * (second[c] - first[a] / count * first[c]) / count;
    }
    bmx_stats_free(stats);
    return status;
}

static bmx_status check_options(const bmx_fitter *f)
{
    if (f->options.freeze)
        return bmx_fail(BMX_ERR_ARGUMENT, "a fit with a prior cannot freeze parameters");
    if (f->options.max_iter == 0 && bmx_given_parameters(f) == BMX_ALL_PARAMETERS)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "a fit with a prior needs an iteration to get a posterior from its start");
    return BMX_OK;
}

bmx_status bmx_bayes_open(bmx_fitter *f)
{
    const bmx_covariance type = f->options.covariance;
    const size_t k = f->options.n_components, d = f->job.rows.n_columns;
    bmx_bayes *b = f->bayes = bmx_alloc_zero(place_arrays(&(bmx_bayes){0}, type, k, d, NULL), 1);
    if (!b)
        return bmx_fail_memory("the prior");
    place_arrays(b, type, k, d, b);
    b->prior = f->prior;
    bmx_status status = check_options(f);
    if (status == BMX_OK)
        status = settle_numbers(&b->prior, k, d);
    if (status == BMX_OK)
        status = b->prior.covariance ? take_covariance(b, type, d) : measure_covariance(f, b);
    if (status != BMX_OK)
        return status;
    b->grows = !b->prior.covariance || f->reg.grows;
    b->prior.size = sizeof b->prior;
    b->prior.mean =
        memcpy(b->mean, b->prior.mean ? b->prior.mean : f->column_means, d * sizeof(double));
    b->prior.covariance = b->covariance;
    for (size_t a = 0; a < d; a++)
        b->scatter[a] = b->covariance[a * bmx_diagonal_step(type, d)];
    const bool sticks = b->prior.weight_prior == BMX_DIRICHLET_PROCESS;
    b->posterior = (bmx_posterior){.size = sizeof b->posterior,
                                   .weight_prior = b->prior.weight_prior,
                                   .concentrations = b->concentrations,
                                   .remainders = sticks ? b->remainders : NULL,
                                   .mean_precisions = b->mean_precisions,
                                   .degrees_of_freedom = b->degrees_of_freedom};
    return BMX_OK;
}

bmx_ballast bmx_bayes_ballast(const bmx_bayes *b)
{
    const bmx_prior *p = &b->prior;
    const double count =
        fmin(fmin(p->mean_precision, p->degrees_of_freedom), p->weight_concentration);
    return (bmx_ballast){.count = fmin(count, 1), .scatter = b->scatter};
}
