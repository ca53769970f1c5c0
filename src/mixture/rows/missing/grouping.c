/* What a start needs of rows with missing values. They are never filled before rows are grouped: a
 * column's mean in their place would put the row between the clusters, where it would seed a false
 * one.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "mixture/model/model.h"
#include "mixture/rows/missing/missing.h"

void bmx_fill_missing(double *values, size_t n, size_t d, const double *stand_ins)
{
    for (double *row = values; row < values + n * d; row += d)
        for (size_t a = 0; a < d; a++)
            if (isnan(row[a]))
                row[a] = stand_ins ? stand_ins[a] : 0;
}

/* The two are sums of the same weights, perhaps in different orders. */
static bool is_unobserved(double count, double absent)
{
    return count - absent <= 1e-13 * count;
}

size_t bmx_first_unobserved(const bmx_sums *sums, const double *absent)
{
    size_t a = 0;
    while (a < sums->d && !is_unobserved(sums->counts[0], absent[a]))
        a++;
    return a;
}

/* Multiplies each column's moments by count / observed count. In a matrix only the diagonal is
 * scaled, which keeps it positive definite. */
static void scale_for_missing(bmx_sums *sums, const double *absent, const double *fallback)
{
    const size_t k = sums->k, d = sums->d, sharing = sums->covariance == BMX_TIED ? k : 1;
    const bool matrix = bmx_is_matrix(sums->covariance);
    for (size_t j = 0; j < k; j += sharing) {
        for (size_t a = 0; a < d; a++) {
            double count = 0, unseen = 0, *second = bmx_second(sums, j) + a * (matrix ? d + 1 : 1);
            for (size_t c = j; c < j + sharing; c++) {
                count += sums->counts[c];
                unseen += absent[c * d + a];
            }
            if (unseen == 0)
                continue;
            if (is_unobserved(count, unseen)) {
                *second = fallback ? count * fallback[a] : 0;
                continue;
            }
            *second *= count / (count - unseen);
            if (!matrix)
                sums->first[j * d + a] *= count / (count - unseen);
        }
    }
}

bmx_status bmx_group_with_missing(const bmx_job *job, const bmx_mixture *mixture,
                                  const bmx_pass *pass, const double *fallback, bmx_sums *sums)
{
    /* Missing values count as lying at the centres, so a back end must find none to round. */
    for (size_t i = 0; i < sums->k * sums->d; i++) {
        if (job->rows.dtype != BMX_FLOAT64 && fabs(sums->centres[i]) <= FLT_MAX)
            sums->centres[i] = (float)sums->centres[i];
        pass->absent[i] = 0;
    }
    BMX_TRY(job->backend->e_step(job->session, mixture, pass, sums));
    scale_for_missing(sums, pass->absent, fallback);
    return BMX_OK;
}

typedef struct {
    const bmx_backend *backend;
    bmx_session *session;
    const bmx_rows *rows;
    size_t trials;
    double *means;      /* [d] of the observed values: what a candidate has for its missing ones */
    double variance;    /* theirs, on average */
    double *centres;    /* [trials][d] */
    double *balls;      /* room for bmx_balls() */
    double *nearest;    /* [n] squared distances */
    double *cumulative; /* [n] running sums of those, times the weights */
    void *distances;    /* [n][trials] */
    size_t *candidates; /* [trials] */
} seeder;

static void place(seeder *s, bmx_arena *arena)
{
    const size_t n = s->rows->n_rows, d = s->rows->n_columns;
    s->means = bmx_take(arena, d, sizeof(double));
    s->centres = bmx_take(arena, s->trials * d, sizeof(double));
    s->balls = bmx_take(arena, 4 * s->trials, sizeof(double));
    s->nearest = bmx_take(arena, n, sizeof(double));
    s->cumulative = bmx_take(arena, n, sizeof(double));
    s->distances = bmx_take(arena, n * s->trials, bmx_dtype_size(s->rows->dtype));
    s->candidates = bmx_take(arena, s->trials, sizeof(size_t));
}

static void measure(seeder *s)
{
    const bmx_rows *rows = s->rows;
    const size_t d = rows->n_columns;
    double *seen = s->centres, scatter = 0, total = 0;
    memset(seen, 0, d * sizeof *seen);
    memset(s->means, 0, d * sizeof *s->means);
    for (size_t i = 0; i < rows->n_rows; i++) {
        const double weight = bmx_row_weight(rows, i);
        for (size_t a = 0; weight > 0 && a < d; a++) {
            const double x = bmx_element(rows->data, rows->dtype, i * rows->stride + a);
            if (isnan(x))
                continue;
            const double apart = x - s->means[a];
            seen[a] += weight;
            s->means[a] += apart * (weight / seen[a]);
            scatter += weight * apart * (x - s->means[a]);
            total += weight;
        }
    }
    s->variance = isnormal(scatter / total) ? scatter / total : 1;
}

/* Row i's squared distance from the nearest chosen row, if candidate t of `count` were one. */
static double nearest_with(const seeder *s, size_t i, size_t t, size_t count)
{
    const double distance = bmx_element(s->distances, s->rows->dtype, i * count + t);
    return distance * distance < s->nearest[i] ? distance * distance : s->nearest[i];
}

/* Tries the first `count` candidates, and adopts the best. */
static bmx_status adopt_best(const seeder *s, size_t count, size_t *chosen)
{
    const bmx_rows *rows = s->rows;
    const size_t n = rows->n_rows, d = rows->n_columns;
    for (size_t t = 0; t < count; t++)
        for (size_t a = 0; a < d; a++)
            s->centres[t * d + a] =
                bmx_element(rows->data, rows->dtype, s->candidates[t] * rows->stride + a);
    bmx_fill_missing(s->centres, count, d, s->means);
    const bmx_mixture balls = bmx_balls(s->centres, count, d, s->variance, s->balls);
    const bmx_outputs outputs = {.size = sizeof outputs, .mahalanobis = s->distances};
    BMX_TRY(s->backend->evaluate(s->session, &balls, &outputs, NULL));
    size_t best = 0;
    double least = INFINITY;
    for (size_t t = 0; t < count; t++) {
        double total = 0;
        for (size_t i = 0; i < n; i++)
            total += bmx_row_weight(rows, i) * nearest_with(s, i, t, count);
        best = total < least ? t : best;
        least = fmin(total, least);
    }
    double total = 0;
    for (size_t i = 0; i < n; i++) {
        s->nearest[i] = nearest_with(s, i, best, count);
        s->cumulative[i] = total += bmx_row_weight(rows, i) * s->nearest[i];
    }
    *chosen = s->candidates[best];
    return BMX_OK;
}

bmx_status bmx_seed_with_missing(const bmx_backend *backend, bmx_session *session,
                                 const bmx_rows *rows, size_t k, size_t trials,
                                 const double *uniforms, size_t *chosen)
{
    const size_t n = rows->n_rows;
    seeder s = {.backend = backend, .session = session, .rows = rows, .trials = trials};
    bmx_arena arena = {0};
    BMX_OWNED bmx_block block = {0};
    place(&s, &arena);
    if (!bmx_arena_reserve(&arena, &block))
        return bmx_fail_memory("k-means++");
    place(&s, &arena);
    measure(&s);
    for (size_t i = 0; i < n; i++)
        s.nearest[i] = 1e200; /* far, with room to sum */
    s.candidates[0] = chosen[0];
    BMX_TRY(adopt_best(&s, 1, chosen));
    for (size_t j = 1; j < k; j++) {
        chosen[j] = chosen[0];
        if (!(s.cumulative[n - 1] > 0))
            continue;
        for (size_t t = 0; t < trials; t++)
            s.candidates[t] = bmx_pick(s.cumulative, n, uniforms[j * trials + t]);
        BMX_TRY(adopt_best(&s, trials, chosen + j));
    }
    return BMX_OK;
}
