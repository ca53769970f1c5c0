/* A start for groups that differ only in their subspaces, which distances to means cannot tell
 * apart. A subspace grows from one row, by taking in turn the row that lies most nearly in it
 * (Park, Caramanis and Sanghavi, 2014). The next grows from a row that lies in none so far. */
#include "core/eigen.h"
#include "core/error.h"
#include "core/memory.h"
#include "mixture/search/moves.h"

enum { SEED_DRAWS = 16 };

/* A row with more of its square in a subspace than this has nothing to add to it. */
static const double INSIDE = 0.999;

typedef struct {
    size_t n, d;
    double *means, *deviations; /* [d] */
    double *directions;         /* [n][d] the standardised rows, at length 1 */
    double *inside, *explained; /* [n] their squares in this subspace, and in the best so far */
} finder;

static void normalise(double *x, size_t d)
{
    const double length = sqrt(bmx_dot(x, x, d));
    for (size_t a = 0; length > 0 && a < d; a++)
        x[a] /= length;
}

static void find_directions(const finder *s, const bmx_rows *rows)
{
    double total = 0;
    for (size_t i = 0; i < s->n; i++) {
        const double weight = bmx_row_weight(rows, i), share = weight / (total += weight);
        for (size_t a = 0; a < s->d; a++) {
            const double x = bmx_element(rows->data, rows->dtype, i * s->d + a);
            const double apart = (s->directions[i * s->d + a] = x) - s->means[a];
            s->means[a] += share * apart;
            s->deviations[a] += weight * (1 - share) * apart * apart;
        }
    }
    for (size_t a = 0; a < s->d; a++)
        s->deviations[a] = s->deviations[a] > 0 ? sqrt(s->deviations[a] / total) : 1;
    for (double *x = s->directions; x < s->directions + s->n * s->d; x += s->d) {
        for (size_t a = 0; a < s->d; a++)
            x[a] = (x[a] - s->means[a]) / s->deviations[a];
        normalise(x, s->d);
    }
}

static size_t draw_seed(const finder *s, bmx_random *random)
{
    size_t seed = 0;
    for (size_t draw = 0; draw < SEED_DRAWS; draw++) {
        const size_t i = (size_t)(bmx_uniform(random) * (double)s->n);
        seed = draw == 0 || s->explained[i] < s->explained[seed] ? i : seed;
    }
    return seed;
}

/* Sets [q][d] `basis` to orthonormal vectors, of which the first is along that row. */
static void grow(const finder *s, size_t row, size_t q, double *basis)
{
    const size_t d = s->d;
    memset(s->inside, 0, s->n * sizeof(double));
    for (double *axis = basis; axis < basis + q * d; axis += d) {
        memcpy(axis, s->directions + row * d, d * sizeof *axis);
        for (const double *earlier = basis; earlier < axis; earlier += d) {
            const double along = bmx_dot(earlier, axis, d);
            for (size_t a = 0; a < d; a++)
                axis[a] -= along * earlier[a];
        }
        normalise(axis, d);
        double most = -1;
        for (size_t i = 0; i < s->n; i++) {
            const double along = bmx_dot(axis, s->directions + i * d, d);
            s->inside[i] += along * along;
            s->explained[i] = fmax(s->explained[i], s->inside[i]);
            if (s->inside[i] > most && s->inside[i] < INSIDE)
                most = s->inside[row = i];
        }
    }
}

bmx_status bmx_start_by_subspaces(bmx_starts *starts, const bmx_rows *rows,
                                  const bmx_form_entry *form, size_t k)
{
    const size_t n = rows->n_rows, d = rows->n_columns, q = bmx_n_factors(form);
    BMX_OWNED double *values = bmx_alloc_zero(2 * (n + d) + n * d, sizeof *values);
    if (!values)
        return bmx_fail_memory("the starts");
    const finder s = {
        n, d, values, values + d, values + 2 * (d + n), values + 2 * d, values + 2 * d + n};
    find_directions(&s, rows);
    bmx_model *m = NULL;
    BMX_TRY(bmx_model_alloc_as(form, k, d, &m));
    /* Half of the variance goes to the factors. */
    for (size_t j = 0; j < k; j++) {
        double *loadings = m->loadings + j * q * d;
        grow(&s, draw_seed(&s, &starts->random), q, loadings);
        for (size_t i = 0; i < q * d; i++)
            loadings[i] *= s.deviations[i % d] * sqrt((double)d / (double)(2 * q));
        for (size_t a = 0; a < d; a++)
            m->covariances[j * d + a] = s.deviations[a] * s.deviations[a] / 2;
        memcpy(m->means + j * d, s.means, d * sizeof(double));
        m->weights[j] = 1;
    }
    if (bmx_model_complete(m, NULL))
        return bmx_starts_add(starts, m);
    bmx_model_free(m);
    return BMX_OK;
}
