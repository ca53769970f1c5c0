#include "backend/cpu/reference.h"

#include <math.h>

void bmx_place_row_result(bmx_row_result *result, bmx_arena *arena, size_t k, size_t d)
{
    result->x = bmx_take(arena, d, sizeof(double));
    result->centred = bmx_take(arena, d, sizeof(double));
    result->distances = bmx_take(arena, k, sizeof(long double));
    result->gaps = bmx_take(arena, k, sizeof(double));
}

static void load_row(const bmx_rows *rows, size_t row, double *x)
{
    for (size_t a = 0; a < rows->n_columns; a++)
        x[a] = bmx_element(rows->data, rows->dtype, row * rows->stride + a);
}

/* |factor (x - mean)|^2 for the row x times `scale`. */
static double scaled_distance(const bmx_mixture *m, size_t j, const bmx_row_result *r, double scale)
{
    const size_t d = m->d, step = bmx_diagonal_step(m->covariance, d);
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
    double sum = 0;
    for (size_t a = 0; a < d; a++) {
        r->centred[a] = scale * r->x[a] - scale * m->means[j * d + a];
        double z = factor[a * step] * r->centred[a];
        if (bmx_is_matrix(m->covariance))
            for (size_t b = 0; b < a; b++)
                z += factor[a * d + b] * r->centred[b];
        sum += z * z;
    }
    return sum;
}

static long double squared_distance(const bmx_mixture *m, size_t j, const bmx_row_result *r)
{
    double scale = 1, sum = scaled_distance(m, j, r, scale);
    while (!isfinite(sum) && scale > 0x1p-1000) {
        scale *= 0x1p-350;
        sum = scaled_distance(m, j, r, scale);
    }
    return (long double)sum / scale / scale;
}

static long double log_joint(const bmx_mixture *m, size_t j, const bmx_row_result *r)
{
    const long double q = r->distances[j];
    return m->log_weights[j] + m->log_norms[j] - (m->df ? bmx_student_distance(m, j, q) : q) / 2;
}

static void weigh(const bmx_mixture *m, bmx_row_result *r)
{
    r->label = 0;
    for (size_t j = 0; j < m->k; j++)
        if (log_joint(m, j, r) > log_joint(m, r->label, r))
            r->label = j;
    long double best = log_joint(m, r->label, r);
    if (m->log_sides && m->log_noise > best) {
        best = m->log_noise;
        r->label = SIZE_MAX;
    }
    double sum = m->log_sides ? exp((double)(m->log_noise - best)) : 0;
    for (size_t j = 0; j < m->k; j++) {
        r->gaps[j] = (double)(log_joint(m, j, r) - best);
        sum += exp(r->gaps[j]);
    }
    r->best = (double)best;
    r->log_sum = log(sum);
}

/* The likeliest component after `previous`, which is k to begin with. */
static size_t next_best(const bmx_row_result *r, size_t k, size_t previous)
{
    size_t best = k;
    for (size_t j = 0; j < k; j++) {
        const bool later = previous == k || r->gaps[j] < r->gaps[previous] ||
                           (r->gaps[j] == r->gaps[previous] && j > previous);
        if (later && (best == k || r->gaps[j] > r->gaps[best]))
            best = j;
    }
    return best;
}

static void write_outputs(const bmx_task *task, size_t row, const bmx_row_result *r)
{
    const bmx_outputs *out = task->outputs;
    const bmx_dtype type = task->rows->dtype;
    const size_t k = task->mixture->k;
    if (out->log_density)
        bmx_set_element(out->log_density, type, row, r->best + r->log_sum);
    if (out->labels)
        out->labels[row] = r->label < k ? (int64_t)r->label : -1;
    for (size_t j = 0; j < k; j++) {
        if (out->responsibilities)
            bmx_set_element(out->responsibilities, type, row * k + j, exp(r->gaps[j] - r->log_sum));
        if (out->log_responsibilities)
            bmx_set_element(out->log_responsibilities, type, row * k + j, r->gaps[j] - r->log_sum);
        if (task->log_joint)
            bmx_set_element(task->log_joint, type, row * k + j,
                            (double)log_joint(task->mixture, j, r));
        if (out->mahalanobis)
            bmx_set_element(out->mahalanobis, type, row * k + j, (double)sqrtl(r->distances[j]));
    }
    for (size_t rank = 0, j = k; rank < out->n_top; rank++) {
        j = next_best(r, k, j);
        if (out->top_components)
            out->top_components[row * out->n_top + rank] = (int64_t)j;
        if (out->top_log_joint)
            bmx_set_element(out->top_log_joint, type, row * out->n_top + rank,
                            (double)log_joint(task->mixture, j, r));
    }
}

void bmx_reference_finish(const bmx_task *task, size_t row, bmx_row_result *result)
{
    weigh(task->mixture, result);
    write_outputs(task, row, result);
}

void bmx_reference_row(const bmx_task *task, size_t row, bmx_row_result *result)
{
    load_row(task->rows, row, result->x);
    for (size_t a = 0; task->met_bad_value && a < task->mixture->d; a++) {
        if (!isfinite(result->x[a])) {
            atomic_store(task->met_bad_value, true);
            result->x[a] = 0; /* the pass will fail, so any number serves */
        }
    }
    for (size_t j = 0; j < task->mixture->k; j++)
        result->distances[j] = squared_distance(task->mixture, j, result);
    bmx_reference_finish(task, row, result);
}

enum { CHUNK_ROWS = 64 };

typedef struct {
    bmx_row_result result;
    double *responsibilities; /* [CHUNK_ROWS][k] times row weights */
    long double *distances;   /* [CHUNK_ROWS][k] squared, for Student's t */
} worker;

static void *plan(bmx_task *task, const bmx_compute *compute, bmx_block *memory)
{
    (void)compute;
    (void)memory;
    task->chunk_rows = CHUNK_ROWS;
    task->n_turns = 1;
    return task;
}

static void *copy_plan(const void *plan_, bmx_task *task, void *copy)
{
    (void)plan_;
    (void)copy;
    return task;
}

static void *place_worker(const void *task_, bmx_arena *arena)
{
    const bmx_task *task = task_;
    worker *home = bmx_take(arena, 1, sizeof *home), w = {0};
    bmx_place_row_result(&w.result, arena, task->mixture->k, task->mixture->d);
    w.responsibilities = bmx_take(arena, CHUNK_ROWS * task->mixture->k, sizeof(double));
    w.distances =
        bmx_take(arena, task->mixture->df ? CHUNK_ROWS * task->mixture->k : 0, sizeof(long double));
    if (home)
        *home = w;
    return home;
}

static void add_row(bmx_sums *sums, size_t j, double resp, const bmx_row_result *r)
{
    const size_t d = sums->d;
    double *second = bmx_second(sums, j), *e = r->centred;
    sums->counts[j] += resp;
    for (size_t a = 0; a < d; a++) {
        e[a] = r->x[a] - sums->centres[j * d + a];
        sums->first[j * d + a] += resp * e[a];
        if (!bmx_is_matrix(sums->covariance))
            second[a] += resp * e[a] * e[a];
        else
            for (size_t b = 0; b <= a; b++)
                second[a * d + b] += resp * e[a] * e[b];
    }
}

/* Adds to the latent sums, and returns what the row weighs in the others. */
static double add_student(const bmx_task *task, size_t j, double resp, long double q)
{
    double *latent = bmx_latent(task->sums, j);
    latent[BMX_STUDENT_COUNT] += resp;
    latent[BMX_STUDENT_DISTANCE] += resp * (double)bmx_student_distance(task->mixture, j, q);
    return resp * bmx_student_weight(task->mixture, j, q);
}

static double run(const void *plan_, void *worker_, size_t chunk)
{
    const bmx_task *task = plan_;
    worker *w = worker_;
    bmx_row_result *r = &w->result;
    const size_t k = task->mixture->k, begin = chunk * CHUNK_ROWS;
    const size_t n = bmx_min(CHUNK_ROWS, task->rows->n_rows - begin);
    double likelihood = 0;
    for (size_t i = 0; i < n; i++) {
        const double weight = bmx_row_weight(task->rows, begin + i);
        bmx_reference_row(task, begin + i, r);
        likelihood += weight > 0 ? weight * (r->best + r->log_sum) : 0;
        for (size_t j = 0; task->sums && j < k; j++) {
            const double resp = task->pass->hard ? j == r->label : exp(r->gaps[j] - r->log_sum);
            w->responsibilities[i * k + j] = resp < task->pass->cut ? 0 : weight * resp;
        }
        if (task->mixture->df)
            memcpy(w->distances + i * k, r->distances, k * sizeof *r->distances);
    }
    if (!task->sums)
        return likelihood;
    bmx_await_turn(task, 0, chunk);
    for (size_t i = 0; i < n; i++) {
        load_row(task->rows, begin + i, r->x);
        for (size_t j = 0; j < k; j++) {
            const double resp = w->responsibilities[i * k + j];
            if (resp > 0)
                add_row(task->sums, j,
                        task->mixture->df ? add_student(task, j, resp, w->distances[i * k + j])
                                          : resp,
                        r);
        }
    }
    bmx_end_turn(task, 0, chunk);
    return likelihood;
}

static bool all_finite(const void *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(((const double *)values)[i]))
            return false;
    return true;
}

static void try_centres(const void *columns, size_t n, size_t d, const void *weights,
                        const void *nearest, const void *centres, size_t count, void *trial,
                        size_t stride, double *totals)
{
    for (size_t t = 0; t < count; t++) {
        const double *centre = (const double *)centres + t * d;
        totals[t] = 0;
        for (size_t i = 0; i < n; i++) {
            const size_t lane = i % BMX_SEED_BLOCK;
            const double *x = (const double *)columns + (i - lane) * d + lane;
            double sum = 0;
            for (size_t a = 0; a < d; a++)
                sum += (x[a * BMX_SEED_BLOCK] - centre[a]) * (x[a * BMX_SEED_BLOCK] - centre[a]);
            sum = fmin(sum, ((const double *)nearest)[i]);
            ((double *)trial)[t * stride + i] = sum;
            totals[t] += sum * ((const double *)weights)[i];
        }
    }
}

const bmx_kernels bmx_reference_kernels = {.plan = plan,
                                           .copy = copy_plan,
                                           .worker = place_worker,
                                           .run = run,
                                           .all_finite = all_finite,
                                           .try_centres = try_centres};
