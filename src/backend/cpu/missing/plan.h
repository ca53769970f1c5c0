/* The packed model and a thread's scratch, for rows that each lack columns of their own.
 *
 * A group of components lies in the lanes, so every lane lacks the same columns and nothing is
 * gathered. Values are standardised: u = (x - mean) / standard deviation. */
#ifndef BMX_MISSING_PLAN_H
#define BMX_MISSING_PLAN_H

#include "backend/cpu/reference.h"
#include "backend/cpu/simd/exp_log.h"
#include "core/threads.h"

enum {
    TILE = 4,                             /* rows whitened at once */
    BLOCK = SIMD_REGISTERS == 16 ? 3 : 6, /* rows of a matrix worked on at once */
    BATCH = 32,                           /* rows whose outer products are summed at once */
    SLOPE_BLOCK = 8,                      /* values imputed at once */
    HEIGHT_UNIT = 12,                     /* holds whole blocks and tiles */
    MAX_CHUNK = 512,
    ALL_LANES = (1 << LANES) - 1,
};

/* Spare lanes repeat the last component, with weight 0. */
typedef struct {
    vec *means, *deviations, *scales; /* [d]; a scale is 1 / deviation */
    vec *log_widths;                  /* [d] log(deviation * sqrt(2 pi)) */
    vec *factor;                      /* [height][d] whitens u; null without matrices */
    vec *precision;                   /* [d][d] of u */
} group;

typedef struct {
    const bmx_task *task;
    size_t k, d, n_groups;
    size_t height;    /* d, rounded up to whole blocks and tiles */
    bool matrix;      /* the mixture has them */
    bool sums_matrix; /* the sums do */
    group *groups;    /* [n_groups]; tied ones share their matrices */
    vec *log_weights; /* [n_groups] */
    vec *log_norms;   /* [n_groups] */
} plan;

typedef struct {
    size_t row;              /* among the task's */
    const double *x;         /* [d] 0 where missing */
    const uint32_t *missing; /* [n_missing] ascending */
    size_t n_missing;
    size_t run;  /* where the neighbours of the same pattern end, in the chunk */
    size_t rest; /* how many of them come after it */
} incomplete_row;

/* The missing columns' block of a group's precision, as L D L'. */
typedef struct {
    const group *of; /* null until it is first found */
    size_t run;
    vec *lower;    /* [n_missing][n_missing] L, below its unit diagonal */
    vec *inverses; /* [n_missing] of D */
    vec *basis;    /* [n_missing][d] orthogonalised columns of the factor, if `careful` */
    bool careful;
    /* For a long run, the missing values as a function of the observed columns. */
    bool has_slopes;
    uint32_t *observed; /* [d - n_missing] */
    vec *slopes;        /* [d - n_missing][n_missing] */
    vec log_correction; /* what marginalising adds to the log normaliser */
} elimination;

typedef struct {
    size_t n;
    incomplete_row *unsorted; /* [chunk_rows] */
    size_t *places;           /* [d + 2] for sorting them */
    incomplete_row *rows;     /* [chunk_rows] */
    double *values;           /* [chunk_rows][d] */
    uint32_t *missing;        /* [chunk_rows][d] */
    vec *distances;           /* [chunk_rows][n_groups] squared */
    vec *log_norms;           /* likewise, of the marginals */
    vec *responsibilities;    /* likewise */
    uint32_t *labels;         /* [chunk_rows] */
    vec *tile;                /* [BATCH][height] */
    vec *scratch;             /* [3][d] */
    elimination block;
    bmx_row_result exact;

    /* One group's sums over the chunk. */
    vec *centres, *first, *absent; /* [d] */
    vec *second;                   /* [height][height] or [d] */
    vec *inverse;                  /* [d][d] room to invert L */
    double *masses;                /* [chunk_rows] responsibilities that an imputation has seen */
    double *moments;               /* [chunk_rows][d][2] its means and scatters */
} worker;

#define EACH_COLUMN(a, d) _Pragma("GCC unroll 4") for (size_t a = 0; (a) < (d); (a)++)

/* The component in one lane of a group. */
INLINE size_t member(const plan *p, size_t g, size_t lane)
{
    return bmx_min(g * LANES + lane, p->k - 1);
}

/* values[j * step] for each component j of a group. */
INLINE vec across(const plan *p, size_t g, const double *values, size_t step)
{
    vec v = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        v[lane] = values[member(p, g, lane) * step];
    return v;
}

static void pack_columns(const plan *p, size_t g)
{
    const bmx_mixture *m = p->task->mixture;
    const size_t apart = bmx_covariance_offset(m->covariance, p->d, 1);
    const size_t step = bmx_diagonal_step(m->covariance, p->d);
    const group *to = &p->groups[g];
    for (size_t a = 0; a < p->d; a++) {
        to->means[a] = across(p, g, m->means + a, p->d);
        to->scales[a] = p->matrix ? 1 / v_sqrt(across(p, g, m->covariances + a * step, apart))
                                  : across(p, g, m->factors + a * step, apart);
        to->deviations[a] = 1 / to->scales[a];
        for (size_t lane = 0; lane < LANES; lane++)
            to->log_widths[a][lane] = log(to->deviations[a][lane] * sqrt(2 * M_PI));
    }
    p->log_norms[g] = across(p, g, m->log_norms, 1);
    p->log_weights[g] = across(p, g, m->log_weights, 1);
    for (size_t lane = p->k - g * LANES; lane < LANES; lane++)
        p->log_weights[g][lane] = -INFINITY;
}

static void pack_matrices(const plan *p, size_t g)
{
    const bmx_mixture *m = p->task->mixture;
    const size_t d = p->d, apart = bmx_covariance_offset(m->covariance, d, 1);
    const group *to = &p->groups[g];
    memset(to->factor, 0, p->height * d * sizeof(vec));
    memset(to->precision, 0, d * d * sizeof(vec));
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b <= a; b++)
            to->factor[a * d + b] = across(p, g, m->factors + a * d + b, apart) * to->deviations[b];
    for (size_t a = 0; a < d; a++) {
        vec *row = to->precision + a * d;
        for (const vec *line = to->factor + a * d; line < to->factor + d * d; line += d)
            for (size_t b = 0; b <= a; b++)
                row[b] = v_fma(line[a], line[b], row[b]);
        for (size_t b = 0; b < a; b++)
            to->precision[b * d + a] = row[b];
    }
}

static bool has_own_matrices(const plan *p, size_t g)
{
    return p->matrix && (g == 0 || p->task->mixture->covariance == BMX_FULL);
}

static plan *place_plan(plan p, bmx_arena *arena)
{
    plan *home = bmx_take(arena, 1, sizeof *home);
    p.groups = bmx_take(arena, p.n_groups, sizeof *p.groups);
    p.log_weights = bmx_take(arena, p.n_groups, sizeof(vec));
    p.log_norms = bmx_take(arena, p.n_groups, sizeof(vec));
    group next = {0};
    for (size_t g = 0; g < p.n_groups; g++) {
        next.means = bmx_take(arena, p.d, sizeof(vec));
        next.deviations = bmx_take(arena, p.d, sizeof(vec));
        next.scales = bmx_take(arena, p.d, sizeof(vec));
        next.log_widths = bmx_take(arena, p.d, sizeof(vec));
        if (has_own_matrices(&p, g)) {
            next.factor = bmx_take(arena, p.height * p.d, sizeof(vec));
            next.precision = bmx_take(arena, p.d * p.d, sizeof(vec));
        }
        if (home)
            p.groups[g] = next;
    }
    if (home)
        *home = p;
    return home;
}

static void pack_group(void *p, size_t g)
{
    pack_columns(p, g);
    if (has_own_matrices(p, g))
        pack_matrices(p, g);
}

static int packing_threads(const plan *p, const bmx_compute *compute)
{
    const double each = (double)p->d * (1000 + (p->matrix ? (double)(p->d * p->d) : 0));
    return bmx_thread_count(compute, p->n_groups, each * (double)p->k);
}

static void *make_plan(bmx_task *task, const bmx_compute *compute, bmx_block *memory)
{
    const bmx_mixture *m = task->mixture;
    const plan shape = {.task = task,
                        .k = m->k,
                        .d = m->d,
                        .n_groups = bmx_ceil_div(m->k, LANES),
                        .height = bmx_round_up(m->d, HEIGHT_UNIT),
                        .matrix = bmx_is_matrix(m->covariance),
                        .sums_matrix = task->sums && bmx_is_matrix(task->sums->covariance)};
    _Static_assert(HEIGHT_UNIT % BLOCK == 0 && HEIGHT_UNIT % TILE == 0,
                   "the height holds whole blocks and tiles");
    bmx_arena arena = {0};
    place_plan(shape, &arena);
    if (!bmx_arena_reserve(&arena, memory))
        return NULL;
    plan *p = place_plan(shape, &arena);
    task->chunk_rows = bmx_min(MAX_CHUNK, TILE * bmx_ceil_div(1 << 15, p->d + 2 * p->k));
    task->n_turns = p->n_groups;

    bmx_for_each(packing_threads(p, compute), p->n_groups, pack_group, p);
    return p;
}

static void *place_worker(const void *plan_, bmx_arena *arena)
{
    const plan *p = plan_;
    const size_t n = p->task->chunk_rows, d = p->d, square = p->matrix ? d * d : 0;
    worker *home = bmx_take(arena, 1, sizeof *home), w = {0};
    w.rows = bmx_take(arena, n, sizeof *w.rows);
    w.unsorted = bmx_take(arena, n, sizeof *w.rows);
    w.places = bmx_take(arena, d + 2, sizeof *w.places);
    w.values = bmx_take(arena, n * d, sizeof *w.values);
    w.missing = bmx_take(arena, n * d, sizeof *w.missing);
    w.distances = bmx_take(arena, n * p->n_groups, sizeof(vec));
    w.log_norms = bmx_take(arena, n * p->n_groups, sizeof(vec));
    w.responsibilities = bmx_take(arena, n * p->n_groups, sizeof(vec));
    w.labels = bmx_take(arena, n, sizeof *w.labels);
    w.tile = bmx_take(arena, (p->sums_matrix ? BATCH : TILE) * p->height, sizeof(vec));
    w.scratch = bmx_take(arena, 3 * d, sizeof(vec));
    w.block.lower = bmx_take(arena, square, sizeof(vec));
    w.block.inverses = bmx_take(arena, d, sizeof(vec));
    w.block.basis = bmx_take(arena, square, sizeof(vec));
    w.block.observed = bmx_take(arena, d, sizeof(uint32_t));
    w.block.slopes = bmx_take(arena, square / 4 + SLOPE_BLOCK, sizeof(vec));
    w.inverse = bmx_take(arena, square, sizeof(vec));
    bmx_place_row_result(&w.exact, arena, p->k, d);
    w.centres = bmx_take(arena, d, sizeof(vec));
    w.first = bmx_take(arena, d, sizeof(vec));
    w.absent = bmx_take(arena, d, sizeof(vec));
    w.second = bmx_take(arena, p->sums_matrix ? p->height * p->height : d, sizeof(vec));
    w.masses = bmx_take(arena, p->task->imputation ? n : 0, sizeof(double));
    w.moments = bmx_take(arena, p->task->imputation ? 2 * n * d : 0, sizeof(double));
    if (home)
        *home = w;
    return home;
}

#endif
