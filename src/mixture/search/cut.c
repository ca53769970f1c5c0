#include "mixture/search/cut.h"

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/covariance.h"
#include "mixture/search/draft.h"

enum { LLOYD_STEPS = 3 };

/* A cut by skew needs more rows than this. It puts so many of them so far from the others. */
enum { SKEWED_ROWS = 256 };
static const double SKEWED_FRACTION = 0.15, SKEWED_DEVIATIONS = 2;

typedef enum {
    STANDARDISED, /* 2-means, with distance in the table's deviations */
    WHITENED,     /* the same, in the Gaussian's own whitened columns */
    ONE_COLUMN,   /* the same, in a random column */
    BY_SCALE,     /* a tight component inside a diffuse one, as heavy tails call for */
    AT_OUTLIER,   /* a light one at the least likely row */
    BY_SKEW,      /* a light one in the longer tail, where a small neighbour would lie */
} way;

typedef struct {
    bmx_starts *starts;
    const bmx_rows *rows;
    const bmx_model *one;
    double *residuals; /* [n][d] the rows less the mean, and 0 where they are missing */
    double *direction; /* [d] from one half's mean to the other's */
    double *normal;    /* [d] of the plane between them */
    double *sums;      /* [2][d] */
} cutter;

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static size_t draw(const cutter *c, size_t count)
{
    return (size_t)(bmx_uniform(&c->starts->random) * (double)count);
}

static void find_normal(const cutter *c, way how, size_t column)
{
    const bmx_model *m = c->one;
    const size_t d = m->d, step = bmx_diagonal_step(m->covariance, d);
    const double *deviations = c->starts->sample->deviations;
    for (size_t a = 0; a < d; a++)
        c->normal[a] = how == STANDARDISED ? c->direction[a] / (deviations[a] * deviations[a])
                       : how == WHITENED   ? c->direction[a]
                                           : a == column;
    if (how != WHITENED)
        return;
    bmx_whiten(m, 0, c->normal);
    for (size_t a = 0; a < d; a++) {
        c->normal[a] *= m->factors[a * step];
        for (size_t b = a + 1; bmx_is_matrix(m->covariance) && b < d; b++)
            c->normal[a] += m->factors[b * d + a] * c->normal[b];
    }
}

/* Runs 2-means from two random rows. Sets the direction, and returns the second half's fraction of
 * the weight, which is 0 or 1 if the rows cannot be cut. */
static double find_cut(const cutter *c, way how)
{
    const size_t n = c->rows->n_rows, d = c->one->d, column = draw(c, d);
    const double *first = c->residuals + draw(c, n) * d, *second = c->residuals + draw(c, n) * d;
    double weights[2] = {1, 1};
    for (size_t a = 0; a < d; a++) {
        c->sums[a] = first[a];
        c->sums[d + a] = second[a] == first[a] ? -first[a] : second[a];
    }
    for (int step = 0;; step++) {
        for (size_t a = 0; a < d; a++)
            c->direction[a] = c->sums[d + a] / weights[1] - c->sums[a] / weights[0];
        if (step == LLOYD_STEPS)
            break;
        find_normal(c, how, column);
        const double level =
            dot(c->normal, c->sums, d) / weights[0] + dot(c->normal, c->direction, d) / 2;
        memset(c->sums, 0, 2 * d * sizeof(double));
        weights[0] = weights[1] = 0;
        for (size_t i = 0; i < n; i++) {
            const double *x = c->residuals + i * d, weight = c->rows->weights[i];
            const size_t side = dot(c->normal, x, d) > level;
            weights[side] += weight;
            for (size_t a = 0; a < d; a++)
                c->sums[side * d + a] += weight * x[a];
        }
        if (weights[0] == 0 || weights[1] == 0)
            break;
    }
    return weights[1] / (weights[0] + weights[1]);
}

static double squared_length(const cutter *c, const double *x)
{
    return bmx_whiten(c->one, 0, memcpy(c->normal, x, c->one->d * sizeof(double)));
}

/* Sets the direction to that of the third moments, and returns the fraction that is to lie there.
 */
static double find_skew(const cutter *c)
{
    const size_t d = c->one->d;
    memset(c->direction, 0, d * sizeof(double));
    for (size_t i = 0; i < c->rows->n_rows; i++) {
        const double *x = c->residuals + i * d;
        const double pull = c->rows->weights[i] * (squared_length(c, x) - (double)d - 2);
        for (size_t a = 0; a < d; a++)
            c->direction[a] += pull * x[a];
    }
    const double scale = SKEWED_DEVIATIONS / sqrt(squared_length(c, c->direction));
    for (size_t a = 0; a < d; a++)
        c->direction[a] *= scale;
    return scale > 0 && isfinite(scale) ? SKEWED_FRACTION : 0;
}

/* Each half gets the Gaussian's covariance, less most of what lies between their means. */
static void add_halves(const cutter *c, way how, bmx_draft *draft)
{
    const double f = how == BY_SKEW ? find_skew(c) : find_cut(c, how);
    if (!(f > 0 && f < 1))
        return;
    const double between = fmin(f * (1 - f), 0.99 / squared_length(c, c->direction));
    bmx_draft_add(draft, (bmx_draft_part){c->one, 0, 1 - f, 1, NULL});
    bmx_draft_move(draft, c->direction, -f, -between);
    bmx_draft_add(draft, (bmx_draft_part){c->one, 0, f, 1, NULL});
    bmx_draft_move(draft, c->direction, 1 - f, -between);
}

static void add_at_outlier(const cutter *c, bmx_draft *draft)
{
    const double *worst = c->residuals;
    double most = 0;
    for (size_t i = 0; i < c->rows->n_rows; i++) {
        const double length = squared_length(c, c->residuals + i * c->one->d);
        worst = length > most ? c->residuals + i * c->one->d : worst;
        most = fmax(length, most);
    }
    bmx_draft_add(draft, (bmx_draft_part){c->one, 0, 0.9, 1, NULL});
    bmx_draft_add(draft, (bmx_draft_part){c->one, 0, 0.1, 1, NULL});
    bmx_draft_move(draft, worst, 1, 0);
}

static bmx_status add_start(const cutter *c, way how)
{
    bmx_draft draft;
    bmx_model *model = NULL;
    BMX_TRY(bmx_draft_begin(&draft, c->one->form, 2, c->one->d));
    if (how == AT_OUTLIER) {
        add_at_outlier(c, &draft);
    } else if (how == BY_SCALE && c->one->covariance != BMX_TIED) {
        bmx_draft_add(&draft, (bmx_draft_part){c->one, 0, 0.6, 0.4, NULL});
        bmx_draft_add(&draft, (bmx_draft_part){c->one, 0, 0.4, 1.9, NULL});
    } else {
        add_halves(c, how == BY_SCALE ? WHITENED : how, &draft);
    }
    BMX_TRY(bmx_draft_finish(&draft, &model));
    return bmx_starts_add(c->starts, model);
}

bmx_status bmx_start_by_cutting(bmx_starts *starts, const bmx_rows *rows, const bmx_model *one,
                                size_t count)
{
    const size_t n = rows->n_rows, d = one->d;
    BMX_OWNED double *values = bmx_alloc((n + 4) * d, sizeof *values);
    if (!values)
        return bmx_fail_memory("the starts");
    const cutter c = {starts, rows, one, values + 4 * d, values, values + d, values + 2 * d};
    for (size_t i = 0; i < n; i++) {
        for (size_t a = 0; a < d; a++) {
            const double x = ((const double *)rows->data)[i * d + a];
            c.residuals[i * d + a] = isnan(x) ? 0 : x - one->means[a];
        }
    }
    /* The ways that are not random come once. */
    static const way first[] = {STANDARDISED, WHITENED, BY_SCALE, ONE_COLUMN, AT_OUTLIER};
    static const way later[] = {ONE_COLUMN, STANDARDISED, WHITENED, ONE_COLUMN, WHITENED};
    for (size_t i = 0; i < count; i++) {
        const way how = (i < 5 ? first : later)[i % 5];
        if (d > 1 || (how != WHITENED && how != ONE_COLUMN)) /* or else it is STANDARDISED again */
            BMX_TRY(add_start(&c, how));
    }
    return n > SKEWED_ROWS ? add_start(&c, BY_SKEW) : BMX_OK;
}
