#include "mixture/rows/missing/expected_stats.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

/* Threads for work on `count` covariances. */
static int thread_count(const bmx_compute *compute, size_t count, bmx_covariance type, size_t d,
                        size_t missing)
{
    const size_t each = bmx_is_matrix(type) ? 10 * d * d * (missing + 4) : 100 * d;
    return bmx_thread_count(compute, count, (double)count * (double)each);
}

static double *reordered_factor(const bmx_projection *p, size_t j)
{
    const bmx_mixture *m = p->whole;
    return p->reordered ? p->reordered + bmx_covariance_offset(m->covariance, m->d, j) : NULL;
}

static void project_component(const bmx_projection *p, size_t j)
{
    const bmx_mixture *m = p->whole;
    if (p->reordered && j < bmx_n_covariances(p->storage))
        bmx_reorder_factor(m->factors + bmx_covariance_offset(m->covariance, m->d, j), m->d,
                           p->split.order, reordered_factor(p, j));
    bmx_set_marginal(m, p->split, j, reordered_factor(p, j), p->storage);
}

static void project_later_component(void *p, size_t i)
{
    project_component(p, i + 1);
}

bmx_status bmx_project(const bmx_mixture *m, bmx_split split, const bmx_compute *compute,
                       bmx_projection *p)
{
    *p = (bmx_projection){.whole = m, .split = split};
    BMX_TRY(bmx_model_alloc(m->covariance, m->k, split.kept, &p->storage));
    if (bmx_is_matrix(m->covariance)) {
        p->reordered = bmx_alloc(bmx_covariance_count(m->covariance, m->k, m->d), sizeof(double));
        if (!p->reordered)
            return bmx_fail_memory("a marginal model");
    }
    project_component(p, 0); /* tied components wait for its factor */
    const int threads = thread_count(compute, bmx_n_covariances(p->storage), m->covariance, m->d,
                                     m->d - split.kept);
    bmx_for_each(threads, m->k - 1, project_later_component, p);
    bmx_set_marginal_noise(m, split, p->storage);
    p->marginal = bmx_model_view(p->storage);
    p->marginal.log_weights = m->log_weights;
    return BMX_OK;
}

void bmx_projection_close(bmx_projection *p)
{
    bmx_model_free(p->storage);
    free(p->reordered);
}

/* With e a row less the part's centre, the completed row less the whole's centre is A e + shift,
 * plus noise in the missing columns. A keeps the observed columns and applies `slopes` for the
 * others. Columns are in the split's order. */
typedef struct {
    const bmx_projection *projection;
    const bmx_pass *pass;
    const bmx_sums *from;
    bmx_sums *into;
    bool correlated; /* missing values depend on the observed ones */
    double *scratch; /* [threads][room], in which each lays out the rest */
    size_t room;
    double *slopes, *root; /* as bmx_regress_on_kept() gives them */
    double *shift, *first; /* [d]; the second is the sum of r A e */
    double *cross;         /* [kept] */
} completion;

/* The entry for two columns, which may come in either order. */
static double *entry(const completion *l, size_t j, size_t a, size_t b)
{
    const size_t *order = l->projection->split.order;
    const size_t row = bmx_max(order[a], order[b]), column = bmx_min(order[a], order[b]);
    return bmx_second(l->into, j) + (bmx_is_matrix(l->into->covariance) ? row * l->into->d : 0) +
           column;
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Adds the sum of r (A e) (A e)' for covariance j, and the noise of rows that weigh `count`. */
static void add_second(const completion *l, size_t j, double count)
{
    const size_t kept = l->from->d, m = l->into->d - kept;
    const bool matrix = bmx_is_matrix(l->into->covariance);
    const double *second = bmx_second(l->from, j);
    for (size_t a = 0; a < kept; a++)
        for (size_t b = matrix ? 0 : a; b <= a; b++)
            *entry(l, j, a, b) += second[matrix ? a * kept + b : a];
    for (size_t i = 0; l->correlated && i < m; i++) {
        const double *slope = l->slopes + i * kept;
        for (size_t a = 0; a < kept; a++) {
            l->cross[a] = dot(second + a * kept, slope, a + 1);
            for (size_t b = 0; b < a; b++)
                l->cross[b] += second[a * kept + b] * slope[a];
        }
        for (size_t a = 0; a < kept; a++)
            *entry(l, j, kept + i, a) += l->cross[a];
        for (size_t q = 0; q <= i; q++)
            *entry(l, j, kept + i, kept + q) +=
                dot(l->cross, l->slopes + q * kept, kept) +
                count * dot(l->root + i * m, l->root + q * m, q + 1);
    }
}

static void find_shift(const completion *l, size_t j)
{
    const size_t kept = l->from->d, d = l->into->d, *order = l->projection->split.order;
    const double *mean = l->projection->whole->means + j * d, *centre = l->into->centres + j * d;
    for (size_t a = 0; a < kept; a++) {
        l->shift[a] = l->from->centres[j * kept + a] - centre[order[a]];
        l->cross[a] = l->from->centres[j * kept + a] - mean[order[a]];
        l->first[a] = l->from->first[j * kept + a];
    }
    for (size_t a = kept; a < d; a++) {
        l->shift[a] = l->pass->hard ? 0 : mean[order[a]] - centre[order[a]];
        l->first[a] = 0;
        if (l->correlated) {
            l->shift[a] += dot(l->slopes + (a - kept) * kept, l->cross, kept);
            l->first[a] = dot(l->slopes + (a - kept) * kept, l->first, kept);
        }
    }
}

/* Adds all that component j's count and first moments bring. */
static void add_first(const completion *l, size_t j)
{
    const size_t kept = l->from->d, d = l->into->d, *order = l->projection->split.order;
    const double count = l->from->counts[j];
    const bool matrix = bmx_is_matrix(l->into->covariance);
    find_shift(l, j);
    l->into->counts[j] += count;
    for (size_t a = 0; a < d; a++) {
        const double moved = l->first[a] + count * l->shift[a];
        l->into->first[j * d + order[a]] += moved;
        for (size_t b = matrix ? 0 : a; b <= a; b++)
            *entry(l, j, a, b) += moved * l->shift[b] + l->shift[a] * l->first[b];
    }
    for (size_t a = kept; a < d; a++) {
        if (l->pass->absent)
            l->pass->absent[j * d + order[a]] += count;
        if (!l->pass->hard && !l->correlated)
            *entry(l, j, a, a) += count * bmx_variance(l->projection->whole, j, order[a]);
    }
}

/* Adds the sums of the components that have covariance j. */
static bool add_components(void *context, size_t j, size_t thread)
{
    completion own = *(const completion *)context;
    const completion *l = &own;
    const size_t d = l->into->d, m = l->correlated ? d - l->from->d : 0;
    own.shift = l->scratch + thread * l->room;
    own.first = own.shift + d;
    own.cross = own.first + d;
    own.slopes = own.cross + d;
    own.root = own.slopes + m * l->from->d;
    if (l->correlated)
        bmx_regress_on_kept(reordered_factor(l->projection, j), l->into->d, l->from->d, l->slopes,
                            l->root);
    double count = 0;
    for (size_t c = j; c < (l->into->covariance == BMX_TIED ? l->into->k : j + 1); c++) {
        count += l->from->counts[c];
        if (l->from->counts[c] > 0)
            add_first(l, c);
    }
    add_second(l, j, count);
    return false;
}

bmx_status bmx_add_expected_sums(const bmx_projection *p, const bmx_pass *pass,
                                 const bmx_sums *observed, const bmx_compute *compute,
                                 bmx_sums *sums)
{
    const size_t d = sums->d, kept = observed->d;
    const size_t n_covariances = sums->covariance == BMX_TIED ? 1 : sums->k;
    const bool correlated = p->reordered && !pass->hard;
    const size_t m = correlated ? d - kept : 0, room = (m + 3) * d + BMX_SCRATCH_GAP;
    const int threads = thread_count(compute, n_covariances, sums->covariance, d, m);
    BMX_OWNED double *scratch = bmx_alloc(room * (size_t)threads, sizeof *scratch);
    if (!scratch)
        return bmx_fail_memory("the statistics of rows with missing values");
    completion shared = {p, pass, observed, sums, correlated, scratch, .room = room};
    bmx_visit_all(threads, n_covariances, add_components, &shared);
    sums->log_likelihood += observed->log_likelihood;
    return BMX_OK;
}
