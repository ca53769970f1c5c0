#include "mixture/search/collapse.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/search/draft.h"

/* A variance under this many times reg_covar may be held up by it. The probe then takes it away. */
static const double DOUBT = 16;
enum { PROBE_STEPS = 60 };

/* With few rows, a variance this many times below the other components' is put down to chance. */
static const double THIN = 30;

/* A model's variances, less reg_covar, in the columns that count. */
typedef struct {
    const bmx_limits *limits;
    const bmx_model *model;
    const bmx_extents *extents;
    const double *reg;
    double n_present;  /* the rows that it was fitted to, which in a sample stand for more */
    double *variances; /* [n_covariances][extents->count] */
    double *scratch;
} widths;

static void find_widths(const widths *w)
{
    const bmx_model *m = w->model;
    const bmx_extents *e = w->extents;
    const bmx_mixture view = bmx_model_view(m);
    double mean_reg = 0;
    for (size_t a = 0; a < m->d; a++)
        mean_reg += w->reg[a] / (double)m->d;
    for (size_t j = 0; j < bmx_n_covariances(m); j++) {
        double *variances = w->variances + j * e->count;
        if (e == &w->limits->matrices)
            bmx_partial_variances(m->covariances + j * m->d * m->d, w->reg, m->d, e, w->scratch,
                                  variances);
        else
            for (size_t c = 0; c < e->count; c++)
                variances[c] = bmx_variance(&view, j, e->columns[c]) -
                               (m->covariance == BMX_SPHERICAL ? mean_reg : w->reg[e->columns[c]]);
    }
}

/* The rows that covariance j rests on. A tied one loses a row for each further mean. */
static double rows_of(const widths *w, size_t j)
{
    const bmx_model *m = w->model;
    return m->covariance == BMX_TIED ? w->limits->n_rows - (double)(m->k - 1)
                                     : w->limits->n_rows * m->weights[j];
}

/* A search finds a handful of rows that lie almost in a plane by chance. Up to about twice the
 * rows needed, their likelihood outweighs BIC's penalty. */
static bool has_rows_to_spare(const widths *w, size_t j)
{
    return rows_of(w, j) >= 2 * w->extents->rows_needed + 0.5;
}

/* The geometric mean over the components that have rows to spare, or else the whole table's. */
static double usual_variance(const widths *w, size_t c)
{
    double sum = 0, total = 0;
    for (size_t j = 0; j < bmx_n_covariances(w->model); j++) {
        const double variance = w->variances[j * w->extents->count + c];
        if (has_rows_to_spare(w, j) && variance > 0) {
            sum += w->model->weights[j] * log(variance);
            total += w->model->weights[j];
        }
    }
    return total > 0 ? exp(sum / total) : w->extents->whole[c];
}

static bool has_few_rows(const widths *w, size_t j)
{
    if (rows_of(w, j) < w->extents->rows_needed - 0.5)
        return true;
    if (has_rows_to_spare(w, j) || w->model->k == 1)
        return false;
    for (size_t c = 0; c < w->extents->count; c++)
        if (THIN * w->variances[j * w->extents->count + c] < usual_variance(w, c))
            return true;
    return false;
}

/* Between two means of a tied model, in its deviations. */
static double squared_distance(const bmx_model *m, size_t i, size_t j)
{
    double sum = 0;
    for (size_t a = 0; a < m->d; a++) {
        double z = 0;
        for (size_t b = 0; b <= a; b++)
            z += m->factors[a * m->d + b] * (m->means[i * m->d + b] - m->means[j * m->d + b]);
        sum += z * z;
    }
    return sum;
}

/* A tied component needs no rows for a covariance of its own, but one row is not a cluster. It may
 * stand for a gross outlier, which would otherwise spoil every fit. */
static bool has_lone_row(const bmx_limits *limits, const bmx_model *m)
{
    const double gross = 100 + 10 * (double)m->d;
    for (size_t j = 0; j < m->k; j++) {
        const double rows = limits->n_rows * m->weights[j];
        for (size_t i = 0; rows < 1.5 && i < m->k; i++)
            if (i != j && (rows < 0.5 || squared_distance(m, i, j) < gross))
                return true;
    }
    return false;
}

/* A spherical component has collapsed only if it is below every column's floor. Of several columns
 * in which one has, the most coarsely rounded is blamed. */
static bool is_below_floor(const widths *w, size_t j, bool *doubtful, size_t *column)
{
    const bmx_extents *e = w->extents;
    const bmx_mixture view = bmx_model_view(w->model);
    const bool probing = w->reg == w->limits->probe.added;
    size_t n_below = 0;
    double coarsest = -1;
    for (size_t c = 0; c < e->count; c++) {
        const size_t a = e->columns[c];
        const double variance = w->variances[j * e->count + c];
        const double lost = BMX_SINGULAR * bmx_variance(&view, j, a) +
                            bmx_grain(w->limits, view.means[j * view.d + a]) / 12;
        const bool held = variance < DOUBT * w->reg[a];
        *doubtful |= held;
        if (variance >= fmax(e->floors[c], lost) && !(held && probing))
            continue;
        n_below++;
        if (e->floors[c] / e->whole[c] > coarsest) {
            coarsest = e->floors[c] / e->whole[c];
            *column = a;
        }
    }
    return n_below > 0 && (view.covariance != BMX_SPHERICAL || n_below == e->count);
}

static bmx_flaw find_collapse(const widths *w, bool *doubtful, size_t *column)
{
    for (size_t j = 0; j < bmx_n_covariances(w->model); j++) {
        if (!is_below_floor(w, j, doubtful, column))
            continue;
        const double present = rows_of(w, j) / w->limits->n_rows * w->n_present;
        const bool sampled = w->n_present < w->limits->n_positive;
        return sampled && present < 4 * w->extents->rows_needed ? BMX_FLAW_FEW_ROWS
                                                                : BMX_FLAW_REPEATED_VALUES;
    }
    return BMX_FLAW_NONE;
}

static bmx_flaw find_flaw(widths w, bool *doubtful, size_t *column)
{
    const size_t n_covariances = bmx_n_covariances(w.model);
    find_widths(&w);
    for (size_t j = 0; j < n_covariances; j++)
        if (has_few_rows(&w, j))
            return BMX_FLAW_FEW_ROWS;
    if (w.model->covariance == BMX_TIED && has_lone_row(w.limits, w.model))
        return BMX_FLAW_FEW_ROWS;
    const bmx_flaw flaw = find_collapse(&w, doubtful, column);
    if (flaw || w.extents == &w.limits->axes)
        return flaw;
    w.extents = &w.limits->axes;
    find_widths(&w);
    return find_collapse(&w, doubtful, column);
}

static bmx_status examine(const bmx_limits *limits, const bmx_job *job, const double *reg,
                          bmx_trial *trial, bool *doubtful)
{
    const bmx_model *m = trial->model;
    const bool matrix = bmx_is_matrix(m->covariance);
    const size_t count = bmx_n_covariances(m) * m->d;
    double *values = bmx_alloc(count + (matrix ? 2 * m->d * m->d : 0), sizeof *values);
    if (!values)
        return bmx_fail_memory("the components' variances");
    const widths w = {limits,
                      m,
                      matrix ? &limits->matrices : &limits->axes,
                      reg,
                      (double)job->n_positive,
                      values,
                      values + count};
    trial->flaw = find_flaw(w, doubtful, &trial->column);
    free(values);
    return BMX_OK;
}

/* A collapsed component follows reg_covar down, while a tight one stops at its own width. */
bmx_status bmx_judge(const bmx_limits *limits, const bmx_job *job, bool thorough, bmx_trial *trial)
{
    bool doubtful = false;
    bmx_status status = examine(limits, job, limits->reg.added, trial, &doubtful);
    if (status != BMX_OK || trial->flaw || !doubtful || !thorough || trial->model->k == 1)
        return status;
    bmx_trial probe = bmx_trial_from(NULL);
    status = bmx_recast(trial->model, trial->model->form, NULL, &probe.model);
    if (status == BMX_OK && probe.model)
        status = bmx_advance(job, limits->probe, PROBE_STEPS, 0.01 / limits->n_rows, &probe);
    if (status == BMX_OK && probe.model)
        status = examine(limits, job, limits->probe.added, &probe, &doubtful);
    trial->flaw = probe.flaw;
    trial->column = probe.column;
    bmx_model_free(probe.model);
    return status;
}
