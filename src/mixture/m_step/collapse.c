#include "mixture/m_step/collapse.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "mixture/model/covariance.h"

/* Under this variance, in squares of the step that a column is rounded to, a Gaussian gives the
 * value at its peak a probability above 1. */
static const double ONE_VALUE = 1 / (2 * M_PI);

/* With few rows, a variance this many times below the other components' is put down to chance. */
static const double THIN = 30;

/* A variance under this many times what is added to it may be held up by that. */
static const double DOUBT = 16;

/* A column with no more values than this has few. */
enum { FEW_VALUES = 12 };

static const double NOT_FOUND = -1;

/* A model's variances, less what was added to them. */
typedef struct {
    const bmx_limits *limits;
    const bmx_model *model;
    bool matrix;
    double *own, *pivots; /* [covariances][d] */
    double *flat;         /* [covariances] a pivot up to this fraction of its variance is as none */
    double *usual;        /* [d] pivots of the components that have not collapsed; scratch */
} widths;

/* `scratch` holds 2 d^2 + d values for matrices to which something was added. */
static void find_widths(const widths *w, size_t j, double *scratch)
{
    const bmx_model *m = w->model;
    const bmx_mixture view = bmx_model_view(m);
    const size_t d = m->d;
    const double *added = w->limits->added;
    double *own = w->own + j * d, *pivots = w->pivots + j * d;
    for (size_t a = 0; a < d; a++) {
        const double variance = bmx_variance(&view, j, a);
        /* Subtracting leaves rounding of about this size. */
        own[a] = added ? fmax(variance - added[a] - 1e-13 * variance, 0) : variance;
        pivots[a] = w->matrix ? bmx_pivot(m, j, a)
                              : fmax(own[a] - bmx_loaded_covariance(&view, j, a, a), 0);
    }
    if (!added || !w->matrix)
        return;
    double *scatter = scratch, *upper = scratch + d * d, *floors = upper + d * d;
    memcpy(scatter, m->covariances + j * d * d, d * d * sizeof *scatter);
    for (size_t a = 0; a < d; a++) {
        floors[a] = fmax(1e-11 * scatter[a * (d + 1)], w->limits->floors[1][a]);
        scatter[a * (d + 1)] -= added[a];
    }
    const bool ok = bmx_floored_cholesky(scatter, d, floors, upper);
    for (size_t a = 0; a < d; a++)
        pivots[a] = ok && floors[a] == 0 ? upper[a * (d + 1)] * upper[a * (d + 1)] : 0;
}

static double grain_of(const widths *w, size_t j, size_t a)
{
    const bmx_model *m = w->model;
    const double mean = m->covariance == BMX_TIED ? 0 : fabs(m->means[j * m->d + a]);
    return bmx_grain(w->limits->epsilon, bmx_at_least(mean, w->limits->columns[a].size));
}

/* A singular covariance has been lifted to 1e-8. One that creeps there through missing values stops
 * short of the limit, and its thinnest column counts. */
static double find_flat(const widths *w, size_t j, bool singular)
{
    const size_t d = w->model->d;
    const double condition = w->model->condition_numbers[j];
    double thinnest = 1;
    for (size_t a = 0; a < d; a++)
        if (w->limits->whole[1][a] > 0 && w->own[j * d + a] > 0)
            thinnest = fmin(thinnest, w->pivots[j * d + a] / w->own[j * d + a]);
    const bool creeps = 50 * w->limits->least_eigenvalue * (double)d * condition * condition > 1;
    return fmax(singular ? 2e-8 : 0, creeps && thinnest < 1e-3 ? thinnest : 0);
}

/* Whether column a holds one value in covariance j. */
static bool is_constant(const widths *w, size_t j, size_t a)
{
    const double step = w->limits->columns[a].step, whole = w->limits->whole[0][a];
    const double least = bmx_at_least(fmin(ONE_VALUE * step * step, whole / 2),
                                      bmx_at_least(w->limits->floors[0][a], 2 * grain_of(w, j, a)));
    return whole > 0 && w->own[j * w->model->d + a] <= 1.001 * least;
}

/* Whether it does that, or the earlier columns determine it there but not in the whole table. */
static bool is_flat(const widths *w, size_t j, size_t a)
{
    if (!w->matrix || w->limits->whole[1][a] == 0)
        return is_constant(w, j, a);
    const size_t i = j * w->model->d + a;
    const double slack = w->limits->columns[a].step > 0 ? 1 : 200;
    const double least =
        fmax(fmax(w->limits->floors[1][a], slack * grain_of(w, j, a)), w->flat[j] * w->own[i]);
    return is_constant(w, j, a) || w->pivots[i] <= 1.001 * least;
}

/* The rows that covariance j rests on. A shared one loses a row for each further mean. */
static double rows_of(const widths *w, size_t j)
{
    const bmx_model *m = w->model;
    return bmx_shares_covariance(m->form) ? w->limits->n_rows - (double)(m->k - 1)
                                          : w->limits->n_rows * m->weights[j];
}

/* For what those rows alone determine: a matrix, or only variances or a volume. */
static double least_rows(const widths *w)
{
    const bmx_form_entry *form = w->model->form;
    return w->limits->rows_needed[form->layout == BMX_TIED || bmx_has_own_matrices(form)] +
           (double)w->model->n_factors;
}

static double rows_needed(const widths *w)
{
    return least_rows(w) - 0.5;
}

/* A search finds a handful of rows that lie almost in a plane by chance. Up to about twice the
 * rows needed, their likelihood outweighs BIC's penalty. */
static double rows_to_spare(const widths *w)
{
    return 2 * least_rows(w) + 0.5;
}

/* Where a column has no usual pivot yet, it gets the geometric mean over the components of at least
 * `rows` that vary in it. `scratch` holds 2 d values. */
static void average_pivots(const widths *w, double rows, double *scratch)
{
    const bmx_model *m = w->model;
    double *sums = memset(scratch, 0, 2 * m->d * sizeof *scratch), *totals = scratch + m->d;
    for (size_t j = 0; j < bmx_n_covariances(m); j++) {
        const size_t count = rows_of(w, j) >= rows ? m->d : 0;
        for (size_t a = 0; a < count; a++) {
            const double pivot = w->pivots[j * m->d + a];
            if (!(w->usual[a] > 0) && pivot > 0 && !is_flat(w, j, a)) {
                sums[a] += m->weights[j] * log(pivot);
                totals[a] += m->weights[j];
            }
        }
    }
    for (size_t a = 0; a < m->d; a++)
        w->usual[a] = totals[a] > 0 ? exp(sums[a] / totals[a]) : w->usual[a];
}

/* By the components that have rows to spare, or else enough, or else by the whole table. Most
 * models never need them. */
static const double *usual_pivots(const widths *w)
{
    const size_t d = w->model->d;
    if (w->usual[0] != NOT_FOUND)
        return w->usual;
    memset(w->usual, 0, d * sizeof *w->usual);
    average_pivots(w, rows_to_spare(w), w->usual + d);
    average_pivots(w, rows_needed(w), w->usual + d);
    for (size_t a = 0; a < d; a++)
        w->usual[a] = w->usual[a] > 0 ? w->usual[a] : w->limits->whole[w->matrix][a];
    return w->usual;
}

static bool has_few_rows(const widths *w, size_t j)
{
    const double pooled = w->limits->n_rows - (double)(w->model->k - 1);
    if (rows_of(w, j) < rows_needed(w) ||
        (w->model->form->constrain && pooled < w->limits->rows_needed[w->matrix] - 0.5))
        return true;
    for (size_t a = 0; rows_of(w, j) < rows_to_spare(w) && w->model->k > 1 && a < w->model->d; a++)
        if (w->limits->whole[w->matrix][a] > 0 &&
            THIN * w->pivots[j * w->model->d + a] < usual_pivots(w)[a])
            return true;
    return false;
}

/* The squared distance, in a component's deviations, past which a row is a gross outlier. */
static double gross_distance(size_t d)
{
    return 100 + 10 * (double)d;
}

/* A component that shares its covariance needs no rows for it, but one row is not a cluster. It may
 * stand for a gross outlier, which would otherwise spoil every fit. */
static bool is_lone_row(const widths *w, size_t j)
{
    const bmx_model *m = w->model;
    const size_t step = bmx_diagonal_step(m->covariance, m->d);
    for (size_t i = 0; w->limits->n_rows * m->weights[j] < 1.5 && i < m->k; i++) {
        double sum = 0;
        for (size_t a = 0; a < m->d; a++) {
            double z = 0;
            for (size_t b = w->matrix ? 0 : a; b <= a; b++)
                z += m->factors[a * step - (a - b)] *
                     (m->means[i * m->d + b] - m->means[j * m->d + b]);
            sum += z * z;
        }
        if (i != j && sum < gross_distance(m->d))
            return true;
    }
    return false;
}

static bmx_cause cause_in_column(const widths *w, size_t j, size_t a)
{
    const bmx_resolution *r = w->limits->columns + a;
    const double mean = w->model->means[j * w->model->d + a];
    const double near = fmax(r->step / 2, 1e-6 * r->width);
    return !is_constant(w, j, a)                                   ? BMX_CAUSE_COLLINEAR
           : r->count <= FEW_VALUES                                ? BMX_CAUSE_FEW_VALUES
           : mean <= r->least + near || mean >= r->greatest - near ? BMX_CAUSE_SATURATED
                                                                   : BMX_CAUSE_REPEATED_VALUE;
}

/* A spherical component has collapsed only if it has in every column. Of several columns, the one
 * with the fewest values is blamed. */
static bmx_cause cause_of(const widths *w, size_t j, size_t *column)
{
    const bmx_resolution *columns = w->limits->columns;
    size_t n_flat = 0, n_constant = 0, n_varying = 0;
    for (size_t a = 0; a < w->model->d; a++) {
        n_varying += w->limits->whole[0][a] > 0;
        if (!is_flat(w, j, a))
            continue;
        n_constant += is_constant(w, j, a);
        if (n_flat++ == 0 || columns[a].count < columns[*column].count)
            *column = a;
    }
    if (has_few_rows(w, j))
        return BMX_CAUSE_FEW_ROWS;
    if (n_flat == 0 || (w->model->covariance == BMX_SPHERICAL && n_flat < n_varying))
        return BMX_CAUSE_NONE;
    const bmx_cause cause = cause_in_column(w, j, *column);
    return n_constant == n_varying && n_varying > 1 && cause != BMX_CAUSE_FEW_VALUES
               ? BMX_CAUSE_REPEATED_ROW
               : cause;
}

/* For a row, half the log of how many times its component would widen. */
static double widening(const widths *w, size_t j, bmx_cause cause)
{
    const double *usual = usual_pivots(w);
    double sum = 0;
    for (size_t a = 0; a < w->model->d; a++)
        if (usual[a] > 0 && (cause == BMX_CAUSE_FEW_ROWS || is_flat(w, j, a)))
            sum += fmax(log(usual[a] / bmx_pivot(w->model, j, a)), 0);
    return sum / 2;
}

/* For a row of component j, the log of the total probability that its density gives to the values
 * that the columns can hold. It is 0 to rounding unless a variance is near a squared step. */
static double aliasing(const widths *w, size_t j, size_t *column)
{
    const bmx_mixture m = bmx_model_view(w->model);
    double sum = 0;
    for (size_t a = 0; a < m.d; a++) {
        const bmx_resolution *r = w->limits->columns + a;
        const double variance =
            r->step > 0
                ? (bmx_variance(&m, j, a) + w->limits->least_errors[a]) / (r->step * r->step)
                : INFINITY;
        if (variance > 1)
            continue;
        *column = a;
        const double phase = remainder((m.means[j * m.d + a] - r->least) / r->step, 1);
        double total = 0;
        for (int i = -7; i <= 7; i++)
            total += exp(-(i - phase) * (i - phase) / (2 * variance));
        sum += log(fmax(total / sqrt(2 * M_PI * variance), 0.5));
    }
    return sum;
}

static void judge(const widths *w, uint8_t *conditions, bmx_verdict *v)
{
    const bmx_model *m = w->model;
    const bool tied = m->covariance == BMX_TIED;
    for (size_t j = 0; j < m->k; j++) {
        const size_t own = tied ? 0 : j;
        const double rows = w->limits->n_rows * m->weights[j];
        size_t column = 0;
        v->precarious |= rows < bmx_precarious_rows(w->limits, m);
        v->singular |= (conditions[j] & BMX_REGULARIZED) != 0;
        if (w->limits->freeze_each && w->limits->freeze_each[j] & BMX_FREEZE_COVARIANCES)
            continue;
        bmx_cause cause = cause_of(w, own, &column);
        v->penalty += cause ? rows * widening(w, own, cause) : 0;
        v->aliasing += cause ? 0 : rows * aliasing(w, j, &v->aliased_column);
        if (!cause && bmx_shares_covariance(m->form) && is_lone_row(w, j))
            cause = BMX_CAUSE_FEW_ROWS;
        if (cause || conditions[j] & BMX_STARVED)
            v->penalty += gross_distance(m->d) / (cause > BMX_CAUSE_FEW_ROWS ? 10 : 2);
        if (!cause || (conditions[j] & BMX_STARVED && cause == BMX_CAUSE_FEW_ROWS))
            continue;
        conditions[j] |= BMX_COLLAPSED;
        if (v->count++ == 0 || m->weights[j] > m->weights[v->component]) {
            v->cause = cause;
            v->component = j;
            v->column = column;
        }
    }
}

bmx_status bmx_find_collapses(const bmx_limits *limits, const bmx_model *m, uint8_t *conditions,
                              bmx_verdict *verdict)
{
    const size_t d = m->d, count = bmx_n_covariances(m) * d;
    const bool matrix = bmx_is_matrix(m->covariance);
    double *values = bmx_alloc(2 * count + m->k + d + (matrix && limits->added ? 2 * d + 1 : 2) * d,
                               sizeof *values);
    if (!values)
        return bmx_fail_memory("the components' variances");
    const widths w = {
        limits, m, matrix, values, values + count, values + 2 * count, values + 2 * count + m->k};
    *verdict = (bmx_verdict){0};
    for (size_t j = 0; j < bmx_n_covariances(m); j++) {
        find_widths(&w, j, w.usual + d);
        /* No row meets a component that is narrower than its errors. */
        for (size_t a = 0; a < d; a++) {
            w.own[j * d + a] += limits->least_errors[a];
            w.pivots[j * d + a] += limits->least_errors[a];
        }
        w.flat[j] = find_flat(&w, j, conditions[j] & BMX_REGULARIZED);
    }
    for (size_t i = 0; limits->added && i < count; i++)
        verdict->doubtful |=
            limits->whole[matrix][i % d] > 0 && w.pivots[i] < DOUBT * limits->added[i % d];
    w.usual[0] = NOT_FOUND;
    judge(&w, conditions, verdict);
    verdict->aliasing = fmax(verdict->aliasing, 0);
    /* Where rows are too few for any component, there is no sound width to prefer. */
    if (verdict->count == m->k && verdict->cause == BMX_CAUSE_FEW_ROWS)
        verdict->penalty /= 2;
    free(values);
    return BMX_OK;
}
