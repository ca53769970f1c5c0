#include "mixture/fit/prior.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/em/e_step.h"
#include "mixture/init/start.h"
#include "mixture/m_step/variational.h"

typedef struct {
    bmx_bayes bayes;
    bmx_posterior posterior;
    double values[]; /* 5 k for the posterior, then the prior's arrays */
} prior_state;

bool bmx_has_prior(const bmx_problem *problem)
{
    return problem->options.prior != NULL;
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
static bmx_status take_covariance(const bmx_bayes *b, bmx_covariance type, size_t d, double *out)
{
    const bmx_parameters one = {.size = sizeof one,
                                .covariance = type,
                                .n_components = 1,
                                .n_columns = d,
                                .weights = &(double){1},
                                .means = b->scatter, /* still zeros */
                                .spread = b->prior.covariance};
    bmx_model *model = NULL;
    const bmx_status status = bmx_model_create(&one, &model);
    if (status != BMX_OK)
        return status == BMX_ERR_MEMORY
                   ? status
                   : bmx_fail(
                         status,
                         "the prior's covariance is not finite, symmetric and positive definite");
    memcpy(out, model->covariances, bmx_covariance_count(type, 1, d) * sizeof(double));
    bmx_model_free(model);
    return BMX_OK;
}

/* A matrix is summed in float64, since components that the rows leave empty keep it as it is. */
static bmx_status measure_covariance(const bmx_job *job, const bmx_columns *columns,
                                     bmx_covariance type, double *out)
{
    const size_t d = columns->d, step = bmx_diagonal_step(type, d);
    const double total = job->total_weight, unit = fmin(1, total / (double)job->n_positive);
    const double correction = total > unit ? total / (total - unit) : 1;
    if (!bmx_is_matrix(type)) {
        for (size_t a = 0; a < d; a++)
            out[a * step] += correction * columns->variances[a] / (double)(step ? 1 : d);
        return BMX_OK;
    }
    bmx_stats *stats = NULL;
    bmx_status status = bmx_stats_alloc(BMX_FULL, 1, d, &stats);
    if (status == BMX_OK)
        status = bmx_group_rows(job, columns->means, bmx_columns_extent(columns).variance,
                                (bmx_e_step_mode){.float64 = true}, stats);
    for (size_t a = 0; status == BMX_OK && a < d; a++) {
        const double count = stats->sums.counts[0], *first = stats->sums.first;
        const double *second = stats->sums.second + a * d;
        for (size_t c = 0; c <= a; c++)
            out[a * d + c] = out[c * d + a] =
                correction * (second[c] - first[a] / count * first[c]) / count;
    }
    bmx_stats_free(stats);
    return status;
}

bmx_status bmx_prior_open(const bmx_problem *p, const bmx_columns *columns, bmx_limits *limits,
                          bmx_m_step *m_step, void **state)
{
    if (p->options.freeze || p->options.freeze_each)
        return bmx_fail(BMX_ERR_ARGUMENT, "a fit with a prior cannot freeze parameters");
    if (p->options.max_iter == 0 && bmx_given_parameters(&p->init) == BMX_ALL_PARAMETERS)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "a fit with a prior needs an iteration to get a posterior from its start");
    BMX_TRY(bmx_job_check_counts(&p->job, "a fit with a prior"));
    const bmx_covariance type = bmx_find_form(p->options.covariance)->layout;
    const size_t k = p->options.n_components, d = columns->d;
    const size_t count = 5 * k + 3 * d + bmx_covariance_count(type, 1, d);
    prior_state *s = *state = bmx_alloc_zero(sizeof *s + count * sizeof(double), 1);
    if (!s)
        return bmx_fail_memory("the prior");
    double *mean = s->values + 5 * k, *zeros = mean + 2 * d, *covariance = mean + 3 * d;
    bmx_bayes *b = &s->bayes;
    *b = (bmx_bayes){p->prior, bmx_limits_safe_reg(limits, type), .scatter = mean + d};
    b->floor.added = NULL;
    if (limits->added) /* then only a singular posterior is raised */
        b->floor.floors = zeros;
    limits->rows_needed[0] = limits->rows_needed[1] = 0;
    bmx_status status = settle_numbers(&b->prior, k, d);
    if (status == BMX_OK)
        status = b->prior.covariance ? take_covariance(b, type, d, covariance)
                                     : measure_covariance(&p->job, columns, type, covariance);
    b->prior.size = sizeof b->prior;
    b->prior.mean = memcpy(mean, b->prior.mean ? b->prior.mean : columns->means, d * sizeof *mean);
    b->prior.covariance = covariance;
    for (size_t a = 0; a < d; a++)
        b->scatter[a] = covariance[a * bmx_diagonal_step(type, d)];
    *m_step = bmx_variational(b, m_step->reg);
    return status;
}

void bmx_prior_finish(void *state, bmx_model *model, bmx_fit_report *report)
{
    prior_state *s = state;
    s->posterior = bmx_variational_finish(&s->bayes.prior, report->total_weight, model, s->values);
    report->prior = &s->bayes.prior;
    report->posterior = &s->posterior;
}
