/* Marginal and conditional models, and the conditional moments of many rows. */
#include "bellmix/inference.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "core/modes.h"
#include "mixture/model/covariance.h"
#include "mixture/model/family.h"
#include "mixture/rows/job.h"
#include "mixture/rows/missing/expected_stats.h"

static void release_model(bmx_model **model)
{
    bmx_model_free(*model);
}

/* Sets [2][d] `*made` to the listed columns and then the others, followed by where each column is
 * in that order. Free it whatever this returns. */
static bmx_status order_columns(const size_t *columns, size_t count, size_t d, size_t **made)
{
    if (count == 0 || !columns)
        return bmx_fail(BMX_ERR_ARGUMENT, "at least one column must be listed");
    size_t *order = *made = bmx_alloc(2 * d, sizeof *order);
    if (!order)
        return bmx_fail_memory("the columns");
    size_t *places = order + d;
    for (size_t a = 0; a < d; a++)
        places[a] = BMX_NO_COLUMN;
    for (size_t i = 0; i < count; i++) {
        if (columns[i] >= d)
            return bmx_fail(BMX_ERR_ARGUMENT, "there is no column %zu: the model's are 0 to %zu",
                            columns[i], d - 1);
        if (places[columns[i]] != BMX_NO_COLUMN)
            return bmx_fail(BMX_ERR_ARGUMENT, "column %zu is listed twice", columns[i]);
        order[places[columns[i]] = i] = columns[i];
    }
    for (size_t a = 0, next = count; a < d; a++)
        if (places[a] == BMX_NO_COLUMN)
            order[places[a] = next++] = a;
    return BMX_OK;
}

/* Gives `part`, which has these columns of `whole`, their names, reg_covar and box. */
static bmx_status inherit(const bmx_model *whole, const size_t *columns, bmx_model *part)
{
    BMX_OWNED const char **names = whole->names ? bmx_alloc(part->d, sizeof *names) : NULL;
    if (whole->names && !names)
        return bmx_fail_memory("the column names");
    for (size_t a = 0; a < part->d; a++) {
        part->reg[a] = whole->reg[columns[a]];
        for (size_t edge = 0; part->has_noise && edge < 2; edge++)
            part->box[edge * part->d + a] = whole->box[edge * whole->d + columns[a]];
        if (names)
            names[a] = whole->names[columns[a]];
    }
    part->has_reg = whole->has_reg;
    bmx_model_derive(part);
    return bmx_model_set_names(part, names);
}

/* With factor covariance, a marginal keeps its columns of each array. */
static bmx_status pick_columns(const bmx_model *m, bmx_split split, bmx_model **made)
{
    BMX_TRY(bmx_model_alloc_as(m->form, m->k, split.kept, made));
    bmx_model *part = *made;
    for (size_t a = 0; a < part->d; a++) {
        for (size_t j = 0; j < m->k; j++) {
            part->means[j * part->d + a] = m->means[j * m->d + split.order[a]];
            part->covariances[j * part->d + a] = m->covariances[j * m->d + split.order[a]];
        }
        for (size_t f = 0; f < m->k * m->n_factors; f++)
            part->loadings[f * part->d + a] = m->loadings[f * m->d + split.order[a]];
    }
    for (size_t j = 0; j < m->k; j++)
        bmx_covariance_factor(part, j, NULL);
    part->has_noise = m->has_noise;
    return BMX_OK;
}

/* Leaves the marginal in projection->storage. Close the projection whatever this returns. */
static bmx_status make_marginal(const bmx_model *model, const bmx_mixture *mixture, bmx_split split,
                                bmx_projection *projection)
{
    BMX_TRY(model->n_factors
                ? pick_columns(model, split, &projection->storage)
                : bmx_project(mixture, split, &(bmx_compute){.n_threads = 1}, projection));
    memcpy(projection->storage->weights, model->weights, model->k * sizeof(double));
    projection->storage->noise_weight = model->noise_weight;
    bmx_model_copy_df(projection->storage, model);
    for (size_t j = 0; model->has_df && j < bmx_n_covariances(model); j++)
        bmx_covariance_measure(projection->storage, j); /* a t's normaliser misled the projection */
    return inherit(model, split.order, projection->storage);
}

bmx_status bmx_marginal(const bmx_model *model, const size_t *columns, size_t count,
                        bmx_model **marginal)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model && marginal, "model and marginal");
    const bmx_mixture mixture = bmx_model_view(model);
    BMX_SCOPED(bmx_projection_close) bmx_projection projection = {0};
    BMX_OWNED size_t *order = NULL;
    BMX_TRY(order_columns(columns, count, model->d, &order));
    BMX_TRY(make_marginal(model, &mixture, (bmx_split){order, count}, &projection));
    *marginal = projection.storage;
    projection.storage = NULL;
    return BMX_OK;
}

/* Sets covariance j of `rest`. With matrices, it leaves the slopes at the start of [m][d]
 * `scratch`. */
static void condition_covariance(const bmx_projection *p, size_t j, double *scratch,
                                 bmx_model *rest)
{
    const bmx_mixture *whole = p->whole;
    const size_t d = whole->d, kept = p->split.kept, m = rest->d;
    const size_t from = bmx_covariance_offset(whole->covariance, d, j);
    const size_t to = bmx_covariance_offset(whole->covariance, m, j);
    if (p->reordered) {
        double *root = scratch + m * kept;
        bmx_regress_on_kept(p->reordered + from, d, kept, scratch, root);
        bmx_transpose(root, m);
        bmx_gram(root, m, rest->covariances + to);
        for (size_t a = 0; a < m; a++)
            memcpy(rest->factors + to + a * m, p->reordered + from + (kept + a) * d + kept,
                   m * sizeof(double));
    } else {
        const size_t step = bmx_diagonal_step(whole->covariance, d);
        for (size_t a = 0; a < m; a++) {
            const size_t source = from + p->split.order[kept + a] * step;
            rest->covariances[to + a * step] = whole->covariances[source];
            rest->factors[to + a * step] = whole->factors[source];
        }
    }
    bmx_covariance_measure(rest, j);
}

static bmx_status condition_components(const bmx_projection *p, const double *values,
                                       bmx_model *rest)
{
    const size_t d = p->whole->d, kept = p->split.kept, m = rest->d, *order = p->split.order;
    BMX_OWNED double *slopes = bmx_alloc(p->reordered ? m * d : 0, sizeof *slopes);
    if (!slopes)
        return bmx_fail_memory("the conditional model");
    for (size_t j = 0; j < rest->k; j++) {
        const double *mean = p->whole->means + j * d;
        if (j < bmx_n_covariances(rest))
            condition_covariance(p, j, slopes, rest);
        for (size_t a = 0; a < m; a++) {
            double move = 0;
            for (size_t c = 0; p->reordered && c < kept; c++)
                move += slopes[a * kept + c] * (values[c] - mean[order[c]]);
            rest->means[j * m + a] = mean[order[kept + a]] + move;
        }
    }
    return BMX_OK;
}

static bmx_status check_values(const size_t *columns, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return bmx_fail(BMX_ERR_DATA, "the value given for column %zu is %g; it must be finite",
                            columns[i], values[i]);
    return BMX_OK;
}

bmx_status bmx_condition(const bmx_model *model, const size_t *columns, const double *values,
                         size_t count, bmx_model **conditional)
{
    BMX_DEFAULT_MODES;
    if (!model || !conditional || (count && !values))
        return bmx_fail(BMX_ERR_ARGUMENT, "model, values and conditional must not be null");
    const bmx_mixture mixture = bmx_model_view(model);
    const bmx_rows row = {.size = sizeof row, .data = values, .n_rows = 1, .n_columns = count};
    BMX_SCOPED(bmx_projection_close) bmx_projection projection = {0};
    BMX_SCOPED(release_model) bmx_model *rest = NULL;
    BMX_OWNED size_t *order = NULL;
    BMX_TRY(bmx_require_plain(model, "conditioning"));
    BMX_TRY(order_columns(columns, count, model->d, &order));
    if (count == model->d)
        return bmx_fail(BMX_ERR_ARGUMENT, "every column is given, so none is left to infer");
    BMX_TRY(check_values(columns, values, count));
    BMX_TRY(make_marginal(model, &mixture, (bmx_split){order, count}, &projection));
    BMX_TRY(bmx_model_alloc(model->covariance, model->k, model->d - count, &rest));
    BMX_TRY(bmx_evaluate(
        projection.storage, &row, &(bmx_compute){.size = sizeof(bmx_compute), .n_threads = 1},
        &(bmx_outputs){.size = sizeof(bmx_outputs), .responsibilities = rest->weights}));
    BMX_TRY(condition_components(&projection, values, rest));
    BMX_TRY(inherit(model, order + count, rest));
    BMX_TRY(bmx_model_check(rest, false));
    *conditional = rest;
    rest = NULL;
    return BMX_OK;
}

/* Checks the arguments and the rows, and opens a session on the back end that can impute. */
static bmx_status open_on_host(bmx_job *job, const bmx_rows *rows, const bmx_compute *compute,
                               size_t d, bool with_holes)
{
    BMX_TRY(bmx_job_init(job, rows, compute, d));
    if (job->rows.on_device)
        return bmx_fail(BMX_ERR_ARGUMENT, "this call needs the rows in host memory");
    if (bmx_mul(job->rows.n_rows, BMX_MAX_COLUMNS * sizeof(double)) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the size of the results for %zu rows overflows",
                        job->rows.n_rows);
    job->backend = bmx_host_backend();
    job->rows.weights = NULL;
    job->rows.missing = with_holes ? BMX_MISSING_MARGINALIZE : job->rows.missing;
    return job->rows.n_rows
               ? job->backend->open(-1, &job->rows, &job->compute, false, &job->session)
               : BMX_OK;
}

bmx_status bmx_regress(const bmx_model *model, const size_t *targets, size_t n_targets,
                       const bmx_rows *rows, const bmx_compute *compute, void *means,
                       void *variances)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model, "model");
    const size_t d = model->d;
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_OWNED size_t *maps = NULL;
    BMX_TRY(bmx_require_plain(model, "regression"));
    BMX_TRY(order_columns(targets, n_targets, d, &maps));
    if (n_targets == d)
        return bmx_fail(BMX_ERR_ARGUMENT, "every column is a target, so none is left to give");
    BMX_TRY(open_on_host(&job, rows, compute, 0, false));
    BMX_TRY(bmx_refuse_errors(&job.rows, "regression"));
    if (job.rows.n_columns != d - n_targets)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the rows have %zu columns, but the model has %zu beside the targets",
                        job.rows.n_columns, d - n_targets);
    if (!job.session)
        return BMX_OK;
    for (size_t a = 0; a < d; a++) {
        const size_t place = maps[d + a];
        maps[a] = place < n_targets ? BMX_NO_COLUMN : place - n_targets;
        maps[d + a] = place < n_targets ? place : BMX_NO_COLUMN;
    }
    const bmx_mixture mixture = bmx_model_view(model);
    return job.backend->impute(job.session, &mixture,
                               &(bmx_imputation){maps, maps + d, n_targets, means, variances});
}

bmx_status bmx_impute(const bmx_model *model, const bmx_rows *rows, const bmx_compute *compute,
                      void *filled, void *variances)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model, "model");
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_TRY(bmx_require_plain(model, "imputation"));
    BMX_TRY(open_on_host(&job, rows, compute, model->d, true));
    const bmx_mixture mixture = bmx_model_view(model);
    const bmx_imputation out = {.width = model->d, .means = filled, .variances = variances};
    return job.session ? job.backend->impute(job.session, &mixture, &out) : BMX_OK;
}
