/* The kernels for rows with measurement errors (Bovy, Hogg and Roweis, 2011), in float64. This file
 * is compiled once for each instruction set, and BMX_KERNELS names the table that results.
 *
 * Under a component of covariance C, a row with error covariance S has the covariance T = C + S.
 * With w = T^-1 (x - mean), its true value has the mean `mean + C w`, and the covariance
 * C - C T^-1 C. So a pass sums only r w and r (w w' - T^-1), and multiplies by C at its end. T^-1
 * is 0 in a missing value's row and column. Each lane factors its own T, as L D L'. */
enum { VECTORS = 1 };
#include "backend/cpu/latent/finish.h"

enum { MOST_ROWS = 1024, MOST_CHUNK_COST = 1 << 26 };

/* Where row a of a lower triangle starts. */
INLINE size_t line(size_t a)
{
    return a * (a + 1) / 2;
}

typedef struct {
    const bmx_task *task;
    size_t k, d;
    double *covariances; /* [k][line(d)] */
    double *pivots;      /* [k][d] the D of C alone, which no T's is below */
    double *inverses;    /* [k][d] 1 over those */
    double *absences;    /* [k][d] what a missing value adds to the log normaliser */
    double *totals;      /* [k][n_sums] */
    double *scratch;     /* [d + 2][d] */
} plan;

/* A component's sums: of r, of r w, and of the triangle of r (w w' - T^-1). */
INLINE size_t count_sums(size_t d)
{
    return 1 + d + line(d);
}

typedef struct {
    scored_tile tile;
    bool has_missing;
    vec *x, *seen; /* [d] 0 and 0 where a value is missing, and otherwise it and 1 */
    vec *errors;   /* [line(d)] S */
    vec *factors;  /* [k][line(d) + d] L, with 1 / D on its diagonal; then L^-1 (x - mean) */
    vec *unit, *w; /* [line(d)] L^-1, without its diagonal; [d] */
    vec *scratch;  /* [2 d] */
    vec *sums;     /* [k][n_sums] */
} worker;

static double entry_of(const plan *p, size_t j, size_t a, size_t b)
{
    return p->covariances[j * line(p->d) + line(bmx_max(a, b)) + bmx_min(a, b)];
}

static void pack_component(const plan *p, size_t j)
{
    const bmx_mixture *m = p->task->mixture;
    const size_t d = p->d, at = bmx_covariance_offset(m->covariance, d, j);
    for (size_t a = 0; a < d; a++) {
        double *row = p->covariances + j * line(d) + line(a);
        for (size_t b = 0; b < a; b++)
            row[b] = bmx_is_matrix(m->covariance) ? m->covariances[at + a * d + b] : 0;
        row[a] = bmx_variance(m, j, a);
        const double factor = m->factors[at + a * bmx_diagonal_step(m->covariance, d)];
        p->inverses[j * d + a] = factor * factor;
        p->pivots[j * d + a] = 1 / (factor * factor);
        p->absences[j * d + a] = log(sqrt(2 * M_PI) / factor);
    }
}

static plan *place_plan(plan *p, bmx_arena *arena)
{
    plan *home = bmx_take(arena, 1, sizeof *home);
    p->covariances = bmx_take(arena, p->k * line(p->d), sizeof(double));
    p->pivots = bmx_take(arena, p->k * p->d, sizeof(double));
    p->inverses = bmx_take(arena, p->k * p->d, sizeof(double));
    p->absences = bmx_take(arena, p->k * p->d, sizeof(double));
    p->totals = bmx_take(arena, p->k * count_sums(p->d), sizeof(double));
    p->scratch = bmx_take(arena, (p->d + 2) * p->d, sizeof(double));
    return home;
}

static void *make_plan(bmx_task *task, const bmx_compute *compute, bmx_block *memory)
{
    (void)compute;
    plan p = {.task = task, .k = task->mixture->k, .d = task->mixture->d};
    bmx_arena arena = {0};
    place_plan(&p, &arena);
    if (!bmx_arena_reserve(&arena, memory))
        return NULL;
    plan *home = place_plan(&p, &arena);
    for (size_t j = 0; j < p.k; j++)
        pack_component(&p, j);
    memset(p.totals, 0, p.k * count_sums(p.d) * sizeof(double));
    const size_t affordable = MOST_CHUNK_COST / bmx_mul(p.k * p.d, line(p.d));
    const size_t rows = bmx_min(bmx_min(task->rows->n_rows / 8, affordable), MOST_ROWS);
    task->chunk_rows = bmx_round_up(bmx_max(rows, 64), TILE);
    task->n_turns = 1;
    *home = p;
    return home;
}

static void *place_worker(const void *plan_, bmx_arena *arena)
{
    const plan *p = plan_;
    const size_t k = p->k, d = p->d;
    worker *home = bmx_take(arena, 1, sizeof *home), w = {0};
    place_tile(&w.tile, k, d, arena);
    w.x = bmx_take(arena, d, sizeof(vec));
    w.seen = bmx_take(arena, d, sizeof(vec));
    w.errors = bmx_take(arena, line(d), sizeof(vec));
    w.factors = bmx_take(arena, k * (line(d) + d), sizeof(vec));
    w.unit = bmx_take(arena, line(d), sizeof(vec));
    w.w = bmx_take(arena, d, sizeof(vec));
    w.scratch = bmx_take(arena, 2 * d, sizeof(vec));
    w.sums = bmx_take(arena, p->task->sums ? k * count_sums(d) : 0, sizeof(vec));
    if (home)
        *home = w;
    return home;
}

/* Column c of the tile's rows. */
INLINE vec gather(const bmx_rows *rows, const scored_tile *t, size_t c)
{
    vec values = {0};
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++)
        values[lane] = bmx_element(rows->data, rows->dtype,
                                   (t->first + bmx_min(lane, t->n - 1)) * rows->stride + c);
    return values;
}

static void load_tile(const plan *p, worker *w)
{
    const bmx_rows *rows = p->task->rows, errors = bmx_errors_of(rows);
    const bmx_mixture *m = p->task->mixture;
    const bool whole = rows->error_kind == BMX_ERROR_COVARIANCES;
    vec noise = v_set(m->log_sides ? m->log_noise : -INFINITY);
    w->has_missing = false;
    for (size_t a = 0; a < p->d; a++) {
        const vec x = gather(rows, &w->tile, a);
        w->seen[a] = v_select(x < INFINITY, v_set(1), v_set(0));
        w->x[a] = v_select(x < INFINITY, x, v_set(0));
        w->has_missing |= v_not_below(w->seen[a], v_set(1)) != (1u << LANES) - 1;
        if (m->log_sides)
            noise += (1 - w->seen[a]) * m->log_sides[a];
        for (size_t b = 0; b <= a; b++) {
            const vec given = whole    ? gather(&errors, &w->tile, line(a) + b)
                              : b == a ? gather(&errors, &w->tile, a)
                                       : v_set(0);
            w->errors[line(a) + b] =
                v_select(w->seen[a] * w->seen[b] > 0, whole ? given : given * given, v_set(0));
        }
    }
    v_store(w->tile.noise, noise);
}

/* Factors T, and sets the distances and log normalisers. T's determinant is C's times the product
 * of the ratios of their pivots. */
INLINE void score(const plan *p, const worker *w, size_t j, size_t d, bool has_missing)
{
    const double *covariance = p->covariances + j * line(d),
                 *mean = p->task->mixture->means + j * d;
    const vec *restrict errors = w->errors, *restrict seen = w->seen;
    vec *restrict factor = w->factors + j * (line(d) + d), *restrict z = factor + line(d);
    vec *restrict scaled = w->scratch; /* a row of L D */
    vec distance = {0}, ratio = v_set(1), log_norm = v_set(p->task->mixture->log_norms[j]);
    for (size_t a = 0; a < d; a++) {
        vec *row = factor + line(a);
        vec pivot = errors[line(a) + a] + covariance[line(a) + a], rest = w->x[a] - mean[a];
        for (size_t b = 0; b < a; b++) {
            vec value = errors[line(a) + b] + covariance[line(a) + b];
            value = has_missing ? value * seen[a] * seen[b] : value;
            for (size_t c = 0; c < b; c++)
                value = v_fma(-scaled[c], factor[line(b) + c], value);
            scaled[b] = value;
            row[b] = value * factor[line(b) + b];
            pivot = v_fma(-value, row[b], pivot);
            rest = v_fma(-row[b], z[b], rest);
        }
        pivot = v_max(has_missing ? pivot * seen[a] : pivot, v_set(p->pivots[j * d + a]));
        row[a] = (has_missing ? seen[a] : v_set(1)) / pivot;
        z[a] = rest;
        distance = v_fma(rest * row[a], rest, distance);
        ratio *= pivot * p->inverses[j * d + a];
        if (has_missing)
            log_norm += (1 - seen[a]) * p->absences[j * d + a];
        if (a + 1 == d || v_not_below(ratio, v_set(1e100))) {
            log_norm -= v_log(ratio) / 2;
            ratio = v_set(1);
        }
    }
    v_store(w->tile.distances + j * TILE, distance);
    v_store(w->tile.log_norms + j * TILE, log_norm);
}

/* Sets worker.unit and worker.w. */
INLINE void solve(const worker *w, size_t j, size_t d)
{
    const vec *restrict factor = w->factors + j * (line(d) + d), *restrict z = factor + line(d);
    vec *restrict unit = w->unit, *restrict solved = w->w;
    for (size_t a = 0; a < d; a++) {
        solved[a] = z[a] * factor[line(a) + a];
        for (size_t b = 0; b < a; b++) {
            vec value = -factor[line(a) + b];
            for (size_t c = b + 1; c < a; c++)
                value = v_fma(-factor[line(a) + c], unit[line(c) + b], value);
            unit[line(a) + b] = value;
            solved[b] = v_fma(value, solved[a], solved[b]);
        }
    }
}

/* T^-1 is the sum over the rows c of L^-1 of their outer products, each over its pivot. */
INLINE void add_component(const worker *w, size_t j, size_t d, vec resp)
{
    solve(w, j, d);
    const vec *restrict factor = w->factors + j * (line(d) + d), *restrict unit = w->unit;
    vec *restrict first = w->sums + j * count_sums(d) + 1, *restrict second = first + d;
    vec *restrict column = w->scratch;
    first[-1] += resp;
    for (size_t a = 0; a < d; a++) {
        const vec weighted = resp * w->w[a], own = resp * factor[line(a) + a];
        first[a] += weighted;
        for (size_t c = a + 1; c < d; c++)
            column[c] = resp * factor[line(c) + c] * unit[line(c) + a];
        for (size_t b = 0; b <= a; b++) {
            vec inverse = b < a ? own * unit[line(a) + b] : own;
            for (size_t c = a + 1; c < d; c++)
                inverse = v_fma(column[c], unit[line(c) + b], inverse);
            second[line(a) + b] += v_fma(weighted, w->w[b], -inverse);
        }
    }
}

/* The mean and variance of column a's true value under component j, which has been solved for. */
static vec find_moments(const plan *p, const worker *w, size_t j, size_t a, vec *variance)
{
    const vec *factor = w->factors + j * (line(p->d) + p->d);
    vec mean = v_set(p->task->mixture->means[j * p->d + a]);
    *variance = v_set(entry_of(p, j, a, a));
    for (size_t c = 0; c < p->d; c++) {
        vec whitened = v_set(entry_of(p, j, a, c));
        mean = v_fma(whitened, w->w[c], mean);
        for (size_t b = 0; b < c; b++)
            whitened = v_fma(w->unit[line(c) + b], v_set(entry_of(p, j, a, b)), whitened);
        *variance -= whitened * factor[line(c) + c] * whitened;
    }
    return mean;
}

/* The same under the mixture, by running means. */
static void denoise(const plan *p, const worker *w)
{
    const bmx_imputation *out = p->task->imputation;
    const size_t d = p->d;
    vec *means = memset(w->scratch, 0, 2 * d * sizeof(vec)), *variances = means + d, total = {0};
    for (size_t j = 0; j < p->k; j++) {
        const vec resp = v_load(w->tile.resps + j * TILE);
        total += resp;
        const vec share = resp / v_max(total, v_set(DBL_MIN));
        solve(w, j, d);
        for (size_t a = 0; a < d; a++) {
            vec variance;
            const vec apart = find_moments(p, w, j, a, &variance) - means[a];
            means[a] += share * apart;
            variances[a] += resp * v_max(variance, v_set(0)) + resp * (1 - share) * apart * apart;
        }
    }
    for (size_t i = 0; i < w->tile.n * d; i++) {
        const size_t at = w->tile.first * d + i;
        if (out->means)
            bmx_set_element(out->means, p->task->rows->dtype, at, means[i % d][i / d]);
        if (out->variances)
            bmx_set_element(out->variances, p->task->rows->dtype, at, variances[i % d][i / d]);
    }
}

/* With d a small constant, the loops unroll. */
INLINE double run_tile(const plan *p, worker *w, size_t d, bool has_missing)
{
    for (size_t j = 0; j < p->k; j++)
        score(p, w, j, d, has_missing);
    const double likelihood = finish_tile(p->task, &w->tile);
    for (size_t j = 0; p->task->sums && j < p->k; j++) {
        const vec resp = v_load(w->tile.resps + j * TILE);
        if (v_not_below(resp, v_set(DBL_MIN)))
            add_component(w, j, d, resp);
    }
    return likelihood;
}

static double run_any_tile(const plan *p, worker *w)
{
    switch (w->has_missing ? 0 : p->d) {
    case 2:
        return run_tile(p, w, 2, false);
    case 3:
        return run_tile(p, w, 3, false);
    case 4:
        return run_tile(p, w, 4, false);
    case 5:
        return run_tile(p, w, 5, false);
    default:
        return run_tile(p, w, p->d, true);
    }
}

static double run(const void *plan_, void *worker_, size_t chunk)
{
    const plan *p = plan_;
    const bmx_task *task = p->task;
    worker *w = worker_;
    const size_t end = bmx_min((chunk + 1) * task->chunk_rows, task->rows->n_rows);
    const size_t n_sums = task->sums ? p->k * count_sums(p->d) : 0;
    double likelihood = 0;
    memset(w->sums, 0, n_sums * sizeof(vec));
    for (w->tile.first = chunk * task->chunk_rows; w->tile.first < end; w->tile.first += TILE) {
        w->tile.n = bmx_min(TILE, end - w->tile.first);
        load_tile(p, w);
        likelihood += run_any_tile(p, w);
        if (task->imputation)
            denoise(p, w);
    }
    if (!task->sums)
        return likelihood;
    bmx_await_turn(task, 0, chunk);
    for (size_t i = 0; i < n_sums; i++)
        p->totals[i] += v_sum(w->sums[i]);
    bmx_end_turn(task, 0, chunk);
    return likelihood;
}

/* About the mean, the true values' sums are C F and N C + C G C, for the totals N, F and G. They
 * then move to the centre. */
static void finish_component(const plan *p, size_t j)
{
    const bmx_sums *sums = p->task->sums;
    const size_t d = p->d;
    const double *totals = p->totals + j * count_sums(d), count = totals[0], *g = totals + 1 + d;
    const bool matrix = bmx_is_matrix(sums->covariance);
    double *product = p->scratch, *first = product + d * d, *shift = first + d;
    for (size_t a = 0; a < d; a++) {
        shift[a] = sums->centres[j * d + a] - p->task->mixture->means[j * d + a];
        first[a] = 0;
        for (size_t b = 0; b < d; b++) {
            first[a] += entry_of(p, j, a, b) * totals[1 + b];
            product[a * d + b] = 0;
            for (size_t c = 0; c < d; c++)
                product[a * d + b] += entry_of(p, j, a, c) * g[line(bmx_max(b, c)) + bmx_min(b, c)];
        }
    }
    sums->counts[j] = count;
    for (size_t a = 0; a < d; a++) {
        const double moved = sums->first[j * d + a] = first[a] - count * shift[a];
        for (size_t b = matrix ? 0 : a; b <= a; b++) {
            double second = count * entry_of(p, j, a, b);
            for (size_t c = 0; c < d; c++)
                second += product[a * d + c] * entry_of(p, j, c, b);
            bmx_second(sums, j)[matrix ? a * d + b : a] +=
                second - moved * shift[b] - shift[a] * first[b];
        }
    }
}

static void finish(const void *plan_)
{
    const plan *p = plan_;
    for (size_t j = 0; p->task->sums && j < p->k; j++)
        finish_component(p, j);
}

const bmx_kernels BMX_KERNELS = {
    .plan = make_plan, .worker = place_worker, .run = run, .finish = finish};
