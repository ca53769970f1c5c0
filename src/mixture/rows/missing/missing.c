/* Each large pattern goes to the job's own device as complete rows of fewer columns. The other rows
 * go to the CPU, whose kernels can take another pattern in each row. */
#include "mixture/rows/missing/missing.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/model/precision.h"
#include "mixture/rows/missing/expected_stats.h"
#include "mixture/rows/missing/patterns.h"

typedef struct {
    const bmx_backend *device;
    const bmx_compute *compute;
    bmx_rows rows;       /* on the host */
    void *fetched;       /* their data, if the caller's is on the device */
    bmx_session *source; /* then also the session that reaches the caller's memory */
    bmx_parts parts;
    bmx_session *sessions[BMX_MAX_PARTS];
    double last_pulse;
} missing_session;

static const bmx_backend missing_backend;

static const bmx_backend *backend_of(const missing_session *s, size_t part)
{
    return s->parts.parts[part].rows.missing ? bmx_host_backend() : s->device;
}

static bmx_status project(const missing_session *s, size_t index, const bmx_mixture *mixture,
                          bmx_projection *projection)
{
    const bmx_part *part = &s->parts.parts[index];
    const bmx_split split = {part->order, part->rows.n_columns};
    *projection = (bmx_projection){.whole = mixture, .split = split, .marginal = *mixture};
    if (bmx_latent_count(mixture))
        return bmx_fail(BMX_ERR_DATA, "%s cannot take missing values; drop those rows",
                        mixture->df ? "Student-t components" : "factor covariance");
    return split.kept < mixture->d ? bmx_project(mixture, split, s->compute, projection) : BMX_OK;
}

static void close_session(bmx_session *session)
{
    missing_session *s = (missing_session *)session;
    for (size_t i = 0; i < s->parts.count; i++)
        if (s->sessions[i])
            backend_of(s, i)->close(s->sessions[i]);
    if (s->source)
        s->device->close(s->source);
    bmx_parts_free(&s->parts);
    free(s->fetched);
    free(s);
}

enum { N_OUTPUTS = 7 };

typedef struct {
    void *arrays[N_OUTPUTS]; /* null where not wanted */
    size_t row_bytes[N_OUTPUTS];
} results;

static results results_of(const bmx_outputs *o, bmx_dtype dtype, size_t k)
{
    const size_t real = bmx_dtype_size(dtype), index = sizeof(int64_t);
    return (results){
        {o->log_density, o->labels, o->responsibilities, o->log_responsibilities, o->mahalanobis,
         o->top_components, o->top_log_joint},
        {real, index, k * real, k * real, k * real, o->n_top * index, o->n_top * real}};
}

static bmx_outputs outputs_of(const results *r, size_t n_top)
{
    return (bmx_outputs){.size = sizeof(bmx_outputs),
                         .log_density = r->arrays[0],
                         .labels = r->arrays[1],
                         .responsibilities = r->arrays[2],
                         .log_responsibilities = r->arrays[3],
                         .mahalanobis = r->arrays[4],
                         .n_top = n_top,
                         .top_components = r->arrays[5],
                         .top_log_joint = r->arrays[6]};
}

/* Makes `made` a set of arrays like those wanted, for n rows. Free it whatever this returns. */
static bmx_status alloc_results(const results *wanted, size_t n, results *made)
{
    bool ok = true;
    *made = *wanted;
    for (size_t o = 0; o < N_OUTPUTS; o++) {
        made->arrays[o] = wanted->arrays[o] ? bmx_alloc(n, wanted->row_bytes[o]) : NULL;
        ok &= made->arrays[o] || !wanted->arrays[o];
    }
    return ok ? BMX_OK : bmx_fail_memory("the results");
}

static void free_results(const results *r)
{
    for (size_t o = 0; o < N_OUTPUTS; o++)
        free(r->arrays[o]);
}

typedef struct {
    char *to;
    const char *from;
    const size_t *indices;
    size_t size;
} scattering;

static void scatter_row(void *context, size_t i)
{
    const scattering *s = context;
    memcpy(s->to + s->indices[i] * s->size, s->from + i * s->size, s->size);
}

static void scatter(const missing_session *s, const bmx_part *part, const results *from,
                    const results *to)
{
    const size_t n = part->rows.n_rows;
    for (size_t o = 0; o < N_OUTPUTS; o++) {
        const size_t size = to->row_bytes[o], count = to->arrays[o] ? n : 0;
        const int threads = bmx_thread_count(s->compute, count, (double)(count * (100 + 4 * size)));
        bmx_for_each(threads, count, scatter_row,
                     &(scattering){to->arrays[o], from->arrays[o], part->indices, size});
    }
}

static bmx_status evaluate_parts(missing_session *s, const bmx_mixture *mixture, const results *out,
                                 size_t n_top, double *log_likelihood)
{
    size_t most = 0;
    for (size_t i = 0; i < s->parts.count; i++)
        most = bmx_max(most, s->parts.parts[i].rows.n_rows);
    BMX_SCOPED(free_results) results own = {0};
    BMX_TRY(alloc_results(out, most, &own));
    const bmx_outputs outputs = outputs_of(&own, n_top);
    double total = 0;
    for (size_t i = 0; i < s->parts.count; i++) {
        BMX_SCOPED(bmx_projection_close) bmx_projection view = {0};
        double sum = 0;
        BMX_TRY(project(s, i, mixture, &view));
        BMX_TRY(backend_of(s, i)->evaluate(s->sessions[i], &view.marginal, &outputs,
                                           log_likelihood ? &sum : NULL));
        scatter(s, &s->parts.parts[i], &own, out);
        total += sum;
        BMX_TRY(bmx_pulse(s->compute, &s->last_pulse));
    }
    if (log_likelihood)
        *log_likelihood = total;
    return BMX_OK;
}

static bmx_status evaluate(bmx_session *session, const bmx_mixture *mixture,
                           const bmx_outputs *outputs, double *log_likelihood)
{
    missing_session *s = (missing_session *)session;
    const results wanted = results_of(outputs, s->rows.dtype, mixture->k);
    if (!s->source)
        return evaluate_parts(s, mixture, &wanted, outputs->n_top, log_likelihood);
    BMX_SCOPED(free_results) results here = {0};
    BMX_TRY(alloc_results(&wanted, s->rows.n_rows, &here));
    BMX_TRY(evaluate_parts(s, mixture, &here, outputs->n_top, log_likelihood));
    for (size_t o = 0; o < N_OUTPUTS; o++)
        if (wanted.arrays[o])
            BMX_TRY(s->device->deliver(s->source, here.arrays[o],
                                       s->rows.n_rows * here.row_bytes[o], wanted.arrays[o]));
    return BMX_OK;
}

static bmx_status e_step_part(missing_session *s, size_t index, const bmx_mixture *mixture,
                              const bmx_pass *pass, bmx_sums *sums)
{
    const bmx_part *part = &s->parts.parts[index];
    const size_t kept = part->rows.n_columns;
    BMX_SCOPED(bmx_projection_close) bmx_projection view = {0};
    BMX_TRY(project(s, index, mixture, &view));
    BMX_OWNED double *values =
        bmx_alloc_zero(bmx_stats_count(sums->covariance, sums->k, kept), sizeof *values);
    if (!values)
        return bmx_fail_memory("the statistics");
    bmx_sums observed = bmx_sums_over(sums->covariance, sums->k, kept, values);
    for (size_t j = 0; j < sums->k; j++)
        for (size_t a = 0; a < kept; a++)
            observed.centres[j * kept + a] = sums->centres[j * sums->d + part->order[a]];
    bmx_pass own = *pass;
    own.float64 |= view.reordered && bmx_regression_needs_float64(&view.marginal);
    BMX_TRY(backend_of(s, index)->e_step(s->sessions[index], &view.marginal, &own, &observed));
    BMX_TRY(bmx_add_expected_sums(&view, pass, &observed, s->compute, sums));
    return bmx_pulse(s->compute, &s->last_pulse);
}

static bmx_status e_step(bmx_session *session, const bmx_mixture *mixture, const bmx_pass *pass,
                         bmx_sums *sums)
{
    missing_session *s = (missing_session *)session;
    bmx_clear_sums(sums);
    for (size_t i = 0; i < s->parts.count; i++)
        BMX_TRY(e_step_part(s, i, mixture, pass, sums));
    return BMX_OK;
}

static bmx_status seed(bmx_session *session, size_t k, size_t trials, const double *uniforms,
                       size_t *chosen)
{
    const missing_session *s = (const missing_session *)session;
    return bmx_seed_with_missing(&missing_backend, session, &s->rows, k, trials, uniforms, chosen);
}

static bmx_status gather(bmx_session *session, const size_t *indices, size_t count, void *out)
{
    bmx_copy_rows(&((const missing_session *)session)->rows, indices, count, out);
    return BMX_OK;
}

static const bmx_backend missing_backend = {.name = "missing",
                                            .close = close_session,
                                            .evaluate = evaluate,
                                            .e_step = e_step,
                                            .seed = seed,
                                            .gather = gather};

/* Brings rows that are in the device's memory to the host. */
static bmx_status fetch_rows(missing_session *s, const bmx_job *job)
{
    const size_t n = s->rows.n_rows, d = s->rows.n_columns;
    BMX_OWNED size_t *indices = bmx_alloc(n, sizeof *indices);
    s->fetched = bmx_alloc(n * d, bmx_dtype_size(s->rows.dtype));
    if (!indices || !s->fetched)
        return bmx_fail_memory("a copy of the rows");
    BMX_TRY(s->device->open(job->device_index, &job->rows, s->compute, false, &s->source));
    for (size_t i = 0; i < n; i++)
        indices[i] = i;
    BMX_TRY(s->device->gather(s->source, indices, n, s->fetched));
    s->rows.data = s->fetched;
    s->rows.stride = d;
    s->rows.on_device = false;
    return BMX_OK;
}

bmx_status bmx_open_with_missing(bmx_job *job)
{
    /* Rows that turn out complete are used in place, as if NaN were not allowed. A device does
     * not look at rows that come with a queue, so those are taken to have some. */
    job->strict_rows = job->rows;
    job->strict_rows.missing = BMX_MISSING_ERROR;
    bmx_status status = BMX_ERR_DATA;
    if (!job->rows.on_device || !job->compute.queue || job->rows.dtype == BMX_UINT8)
        status = job->backend->open(job->device_index, &job->strict_rows, &job->compute, false,
                                    &job->session);
    if (status != BMX_ERR_DATA)
        return status;

    missing_session *s = bmx_alloc(1, sizeof *s);
    if (!s)
        return bmx_fail_memory("the rows");
    *s = (missing_session){.device = job->backend, .compute = &job->compute, .rows = job->rows};
    job->backend = &missing_backend;
    job->session = (bmx_session *)s;
    status = job->rows.on_device ? fetch_rows(s, job) : BMX_OK;
    if (status == BMX_OK)
        status = bmx_split_by_pattern(&s->rows, s->compute, &s->parts);
    for (size_t i = 0; status == BMX_OK && i < s->parts.count; i++) {
        const bmx_backend *backend = backend_of(s, i);
        status = backend->open(backend == s->device ? job->device_index : -1,
                               &s->parts.parts[i].rows, s->compute, false, &s->sessions[i]);
    }
    return status;
}
