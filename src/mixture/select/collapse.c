#include "mixture/select/collapse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "mixture/select/draft.h"

/* A Gaussian with a variance below step^2 / (2 pi e) gives a typical row a probability above 1 of
 * being rounded to the value that it has. */
static const double ROUNDING_SHARE = 1 / (2 * M_PI * M_E);

/* A floor is at most this share of the whole table's variance, so that one Gaussian always fits. */
static const double WHOLE_SHARE = 0.1;

/* Variances below these shares of a column's own are lost in the arithmetic. */
static const double REDUNDANT = 1e-9, SINGULAR = 1e-12;

/* A variance under DOUBT times reg_covar may be held up by it. The probe then takes it away. */
static const double DOUBT = 16, PROBE_SHARE = 1e-8;
enum { PROBE_STEPS = 60 };

/* With few rows, a variance this many times below the other components' is put down to chance. */
static const double THIN = 30;

static bool allocate_extents(bmx_extents *e, size_t d)
{
    e->columns = bmx_alloc(d, sizeof *e->columns);
    e->whole = bmx_alloc(2 * d, sizeof(double));
    e->floors = e->whole ? e->whole + d : NULL;
    return e->columns && e->whole;
}

void bmx_rule_free(bmx_rule *rule)
{
    free(rule->axes.columns);
    free(rule->axes.whole);
    free(rule->matrices.columns);
    free(rule->matrices.whole);
    free((void *)rule->reg.added);
}

/* Each listed column's variance given the other listed ones, in a covariance less `reg`. If that is
 * singular, they are 0 from the first column that makes it so. Needs 2 count^2 of scratch. */
static void condition(const double *covariance, const double *reg, size_t d, const bmx_extents *e,
                      double *scratch, double *variances)
{
    const size_t m = e->count;
    double *block = scratch, *upper = scratch + m * m;
    for (size_t a = 0; a < m; a++) {
        for (size_t b = 0; b < m; b++)
            block[a * m + b] = covariance[e->columns[a] * d + e->columns[b]];
        block[a * m + a] -= reg[e->columns[a]];
        variances[a] = fmax(block[a * m + a], 0);
    }
    /* This much keeps a singular matrix factorable, and so shows which columns make it one. */
    for (size_t a = 0; a < m; a++)
        block[a * m + a] = variances[a] + 0.01 * SINGULAR * covariance[e->columns[a] * (d + 1)];
    if (!bmx_cholesky(block, m, upper)) {
        for (size_t a = 0; a < m; a++)
            variances[a] = variances[a] > reg[e->columns[a]] ? variances[a] * SINGULAR / 2 : 0;
        return;
    }
    bmx_invert_transposed(upper, m, block);
    for (size_t a = 0; a < m; a++) {
        double precision = 0;
        for (size_t i = a; i < m; i++)
            precision += block[i * m + a] * block[i * m + a];
        variances[a] = 1 / precision;
    }
}

static void set_floors(bmx_extents *e, const double *steps)
{
    for (size_t c = 0; c < e->count; c++) {
        const double step = steps[e->columns[c]];
        e->floors[c] = fmin(ROUNDING_SHARE * step * step, WHOLE_SHARE * e->whole[c]);
    }
}

/* The least variance that a column of the rows' type can show about this mean. */
static double grain(const bmx_rule *rule, double mean)
{
    return (rule->epsilon * mean) * (rule->epsilon * mean);
}

/* One Gaussian over all the rows shows which columns the earlier ones determine. */
static bmx_status find_redundancy(bmx_fitter *f, bmx_rule *rule, double *scratch)
{
    const size_t d = f->job.rows.n_columns;
    for (size_t a = 0; a < d; a++)
        scratch[a] =
            0.01 * REDUNDANT * fmax(f->column_variances[a], DBL_MIN / REDUNDANT / SINGULAR);
    double *variances = scratch + d, *reg = scratch;
    for (size_t a = 0; a < d; a++)
        variances[a] = f->column_variances[a] + reg[a];
    const bmx_model axes = {
        BMX_DIAG, 1, d, &(double){1}, f->column_means, .covariances = variances};
    bmx_trial one = bmx_trial_from(NULL);
    bmx_status status = bmx_recast(&axes, BMX_FULL, NULL, &one.model);
    if (status == BMX_OK && !one.model)
        status = bmx_fail(BMX_ERR_DATA, "the columns' variances are out of range");
    if (status == BMX_OK)
        status = bmx_climb(f, (bmx_reg){reg, true}, PROBE_STEPS, 1e-4, &one);
    bmx_extents *e = &rule->matrices;
    for (size_t a = 0; status == BMX_OK && a < d; a++) {
        const double factor = one.model->factors[a * (d + 1)], variance = f->column_variances[a];
        if (variance > 0 &&
            1 / factor / factor > REDUNDANT * variance + grain(rule, f->column_means[a]))
            e->columns[e->count++] = a;
    }
    if (status == BMX_OK)
        condition(one.model->covariances, reg, d, e, scratch + d, e->whole);
    bmx_model_free(one.model);
    return status;
}

/* Automatic reg_covar is too small to show beside the variance of a redundant column in large
 * units, whose density rounding would then decide. */
static void widen_redundant(const bmx_extents *e, const double *variances, size_t d, double *reg)
{
    for (size_t a = 0, c = 0; a < d; a++) {
        if (c < e->count && e->columns[c] == a)
            c++;
        else
            reg[a] = fmax(reg[a], 1e-6 * variances[a]);
    }
}

bmx_status bmx_make_rule(bmx_fitter *f, const bmx_sample_rows *sample,
                         const bmx_select_options *options, bmx_rule *rule)
{
    const size_t d = f->job.rows.n_columns;
    const bool matrices = options->covariances & (1U << BMX_FULL | 1U << BMX_TIED);
    double *reg = bmx_alloc(2 * d, sizeof *reg);
    *rule = (bmx_rule){.n_rows = fmax(f->job.total_weight, (double)f->job.n_positive),
                       .epsilon = f->job.rows.dtype == BMX_FLOAT32 ? FLT_EPSILON : DBL_EPSILON,
                       .reg = {reg, true}};
    if (!reg || !allocate_extents(&rule->axes, d) || !allocate_extents(&rule->matrices, d))
        return bmx_fail_memory("the columns");
    bmx_resolve_reg(options->reg_covar, NULL, f->column_variances, d, reg);
    for (size_t a = 0; a < d; a++) {
        rule->axes.columns[rule->axes.count] = a;
        rule->axes.whole[rule->axes.count] = f->column_variances[a];
        rule->axes.count += f->column_variances[a] > grain(rule, f->column_means[a]);
    }
    set_floors(&rule->axes, sample->steps);
    if (matrices) {
        double *scratch = bmx_alloc(2 * d * (d + 1), sizeof *scratch);
        const bmx_status status =
            scratch ? find_redundancy(f, rule, scratch) : bmx_fail_memory("the columns");
        free(scratch);
        if (status != BMX_OK)
            return status;
        set_floors(&rule->matrices, sample->steps);
        if (options->reg_covar == BMX_REG_AUTO && (double)d < rule->n_rows)
            widen_redundant(&rule->matrices, f->column_variances, d, reg);
    }
    for (size_t a = 0; a < d; a++)
        reg[d + a] = PROBE_SHARE * reg[a];
    rule->probe = (bmx_reg){reg + d, true};
    return BMX_OK;
}

/* A model's variances, less reg_covar, in the columns that count. */
typedef struct {
    const bmx_rule *rule;
    const bmx_model *model;
    const bmx_extents *extents;
    const double *reg;
    double *variances; /* [spreads][extents->count] */
    double *usual;     /* [extents->count] */
} widths;

static void find_widths(const widths *w, double *scratch)
{
    const bmx_model *m = w->model;
    const bmx_extents *e = w->extents;
    const bmx_mixture view = bmx_model_view(m);
    double mean_reg = 0;
    for (size_t a = 0; a < m->d; a++)
        mean_reg += w->reg[a] / (double)m->d;
    for (size_t j = 0; j < bmx_n_spreads(m); j++) {
        double *variances = w->variances + j * e->count;
        if (bmx_is_matrix(m->covariance))
            condition(m->covariances + j * m->d * m->d, w->reg, m->d, e, scratch, variances);
        else
            for (size_t c = 0; c < e->count; c++)
                variances[c] = bmx_variance(&view, j, e->columns[c]) -
                               (m->covariance == BMX_DIAG ? w->reg[e->columns[c]] : mean_reg);
    }
}

/* The rows that covariance j rests on. A tied one loses a row for each further mean. */
static double rows_of(const widths *w, size_t j)
{
    const bmx_model *m = w->model;
    return m->covariance == BMX_TIED ? w->rule->n_rows - (double)(m->k - 1)
                                     : w->rule->n_rows * m->weights[j];
}

/* The rows that it takes to have a covariance at all. */
static double rows_needed(const widths *w)
{
    const double d = (double)w->extents->count;
    return bmx_is_matrix(w->model->covariance) ? fmin(d + 1, w->rule->n_rows) : 2;
}

/* The geometric mean over the components that have rows enough, or else the whole table's. */
static void find_usual(const widths *w)
{
    const size_t count = w->extents->count;
    for (size_t c = 0; c < count; c++) {
        double sum = 0, total = 0;
        for (size_t j = 0; j < bmx_n_spreads(w->model); j++) {
            if (rows_of(w, j) >= 2 * rows_needed(w) && w->variances[j * count + c] > 0) {
                sum += w->model->weights[j] * log(w->variances[j * count + c]);
                total += w->model->weights[j];
            }
        }
        w->usual[c] = total > 0 ? exp(sum / total) : w->extents->whole[c];
    }
}

static bool has_few_rows(const widths *w, size_t j)
{
    const size_t count = w->extents->count;
    const double rows = rows_of(w, j), needed = rows_needed(w);
    if (rows < needed - 0.5)
        return true;
    if (rows >= 2 * needed + 0.5 || w->model->k == 1)
        return false;
    find_usual(w);
    for (size_t c = 0; c < count; c++)
        if (THIN * w->variances[j * count + c] < w->usual[c])
            return true;
    return false;
}

/* A spherical component has collapsed only if it is below every column's floor. Of the columns
 * that have, the most coarsely rounded is blamed. */
static bool is_below_floor(const widths *w, size_t j, bool *doubtful, size_t *column)
{
    const bmx_extents *e = w->extents;
    const bmx_mixture view = bmx_model_view(w->model);
    size_t n_below = 0;
    double coarsest = -1;
    for (size_t c = 0; c < e->count; c++) {
        const size_t a = e->columns[c];
        const double variance = w->variances[j * e->count + c];
        const double lost =
            SINGULAR * bmx_variance(&view, j, a) + grain(w->rule, view.means[j * view.d + a]) / 12;
        const bool held = variance < DOUBT * w->reg[a];
        *doubtful |= held;
        if (variance >= fmax(e->floors[c], lost) && !(held && w->reg == w->rule->probe.added))
            continue;
        n_below++;
        if (e->floors[c] / e->whole[c] > coarsest) {
            coarsest = e->floors[c] / e->whole[c];
            *column = a;
        }
    }
    return n_below > 0 && (view.covariance != BMX_SPHERICAL || n_below == e->count);
}

static bmx_status examine(const bmx_rule *rule, const double *reg, bmx_trial *trial, bool *doubtful)
{
    const bmx_model *m = trial->model;
    const bool matrix = bmx_is_matrix(m->covariance);
    widths w = {rule, m, matrix ? &rule->matrices : &rule->axes, .reg = reg};
    const size_t count = w.extents->count, spreads = bmx_n_spreads(m);
    w.variances = bmx_alloc((spreads + 1 + (matrix ? 2 * count : 0)) * count, sizeof(double));
    if (!w.variances)
        return bmx_fail_memory("the components' variances");
    w.usual = w.variances + spreads * count;
    find_widths(&w, w.usual + count);
    trial->flaw = BMX_FLAW_NONE;
    for (size_t j = 0; j < spreads && !trial->flaw; j++) {
        if (has_few_rows(&w, j))
            trial->flaw = BMX_FLAW_FEW_ROWS;
        else if (is_below_floor(&w, j, doubtful, &trial->column))
            trial->flaw = BMX_FLAW_REPEATED_VALUES;
    }
    free(w.variances);
    return BMX_OK;
}

bmx_status bmx_judge(const bmx_rule *rule, bmx_fitter *fitter, bool thorough, bmx_trial *trial)
{
    bool doubtful = false;
    bmx_status status = examine(rule, rule->reg.added, trial, &doubtful);
    if (status != BMX_OK || trial->flaw || !doubtful || !thorough || trial->model->k == 1)
        return status;
    bmx_trial probe = bmx_trial_from(NULL);
    status = bmx_recast(trial->model, trial->model->covariance, NULL, &probe.model);
    if (status == BMX_OK && probe.model)
        status = bmx_climb(fitter, rule->probe, PROBE_STEPS, 0.01 / rule->n_rows, &probe);
    if (status == BMX_OK && probe.model)
        status = examine(rule, rule->probe.added, &probe, &doubtful);
    trial->flaw = probe.flaw;
    trial->column = probe.column;
    bmx_model_free(probe.model);
    return status;
}
