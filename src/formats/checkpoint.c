/* The checkpoint file. docs/model-file.md gives its layout. */
#include <errno.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/model_file.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "formats/envelope.h"
#include "formats/model_formats.h"
#include "mixture/fit/fit.h"
#include "mixture/rows/digest.h"

static const bmx_envelope KIND = {
    {'\x89', 'B', 'M', 'C', '\r', '\n', '\x1a', '\n'}, 2, "a bellmix checkpoint", .forms_since = 2};

/* With the header's shape, all that decides a fit's course, as opposed to where it stops. */
typedef struct {
    uint64_t n_rows, dtype, digest;
    uint64_t start, seed, restarts, freeze, init;
    double reg_covar;
    uint64_t algorithm; /* since version 2 */
} identity;

/* The lower bounds, column variances, conditions and models of a restart follow this. */
typedef struct {
    uint64_t restart, n_iter, flags;
    uint64_t
        model_sizes[3]; /* version 1 ends after the first; the others are the accelerator's, or 0 */
    uint64_t n_spent;
    double change, reach;
    bmx_schedule schedule;
} run_head;

enum { CONVERGED = 1, HAS_VARIANCES = 2 };

static uint64_t digest_of_init(const bmx_parameters *init)
{
    if (!init->weights && !init->means && !init->spread)
        return 0;
    const size_t k = init->n_components, d = init->n_columns;
    const double *arrays[] = {init->weights, init->means, init->spread, init->reg_covar};
    const size_t counts[] = {k, k * d, bmx_covariance_count(init->covariance, k, d), d};
    uint64_t digest = init->form;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        digest = bmx_digest_bytes(digest, arrays[i], arrays[i] ? counts[i] * sizeof(double) : 0);
    return digest;
}

/* Without a prior, it leaves the digest as it is. */
static uint64_t digest_with_prior(uint64_t digest, const bmx_problem *p)
{
    if (!p->options.prior)
        return digest;
    const bmx_prior *prior = &p->prior;
    const size_t d = p->job.rows.n_columns,
                 count = bmx_covariance_count(bmx_find_form(p->options.covariance)->layout, 1, d);
    const double numbers[] = {prior->weight_prior, prior->weight_concentration,
                              prior->mean_precision, prior->degrees_of_freedom};
    digest = bmx_digest_bytes(digest, numbers, sizeof numbers);
    digest = bmx_digest_bytes(digest, prior->mean, prior->mean ? d * sizeof(double) : 0);
    return bmx_digest_bytes(digest, prior->covariance,
                            prior->covariance ? count * sizeof(double) : 0);
}

/* Likewise without any of these. */
static uint64_t digest_with_labels(uint64_t digest, const bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    const size_t n = p->job.rows.n_rows, k = o->n_components;
    const void *arrays[] = {o->labels, o->start_labels, o->start_responsibilities, o->freeze_each};
    const size_t sizes[] = {n * sizeof(int64_t), n * sizeof(int64_t), n * k * sizeof(double), k};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (arrays[i])
            digest = bmx_digest_bytes(digest + i + 1, arrays[i], sizes[i]);
    return digest;
}

/* Likewise for plain Gaussians. */
static uint64_t digest_with_family(uint64_t digest, const bmx_problem *p)
{
    const bmx_family *f = &p->family;
    const size_t d = p->job.rows.n_columns;
    if (p->init.loadings)
        digest = bmx_digest_bytes(digest + 7, p->init.loadings,
                                  p->init.n_components * p->init.n_factors * d * sizeof(double));
    if (f->df != 0)
        digest = bmx_digest_bytes(digest + 6, &f->df, sizeof f->df);
    return f->noise ? bmx_digest_bytes(digest + 5, f->box, f->box ? 2 * d * sizeof(double) : 0)
                    : digest;
}

static identity identify(const bmx_problem *p)
{
    const bmx_fit_options *o = &p->options;
    const uint64_t init = digest_with_labels(digest_with_prior(digest_of_init(&p->init), p), p);
    return (identity){.n_rows = p->job.rows.n_rows,
                      .dtype = p->job.rows.dtype,
                      .digest = p->job.digest,
                      .start = o->start,
                      .seed = o->seed,
                      .restarts = o->restarts,
                      .freeze = o->freeze,
                      .init = digest_with_family(init, p),
                      .reg_covar = o->reg_covar,
                      .algorithm = o->algorithm};
}

/* Returns how many bytes it takes. */
static size_t write_model(const bmx_model *model, bmx_buffer *out)
{
    const size_t before = out->size;
    if (model)
        bmx_write_own_model(model, out);
    return out->size - before;
}

static void write_run(bmx_restart restart, bmx_buffer *out)
{
    const bmx_record *r = restart.record;
    run_head head = {r->report.restart,
                     r->report.n_iter,
                     (r->report.converged ? CONVERGED : 0) |
                         (r->report.column_variances ? HAS_VARIANCES : 0),
                     .n_spent = r->n_spent,
                     .change = r->change,
                     .reach = r->reach,
                     .schedule = r->schedule};
    const size_t place = out->size;
    bmx_extend(out, sizeof head);
    if (head.n_iter > 0)
        bmx_append(out, r->lower_bounds, head.n_iter * sizeof(double));
    bmx_append(out, r->column_variances, restart.model->d * sizeof(double));
    bmx_append(out, r->conditions, restart.model->k);
    head.model_sizes[0] = write_model(restart.model, out);
    for (size_t i = 0; i < 2; i++)
        head.model_sizes[1 + i] = write_model(restart.earlier[i], out);
    if (!out->failed)
        memcpy(out->bytes + place, &head, sizeof head);
}

static bmx_status save(const char *path, const bmx_problem *p, bmx_restart current,
                       bmx_restart best)
{
    const identity id = identify(p);
    bmx_buffer out = {0};
    bmx_extend(&out, sizeof(bmx_header));
    bmx_append(&out, &id, sizeof id);
    write_run(current, &out);
    if (best.record)
        write_run(best, &out);
    bmx_extend(&out, bmx_envelope_size(0) - sizeof(bmx_header));
    if (!out.failed)
        bmx_envelope_seal(&KIND, p->options.covariance, current.model->k, current.model->d,
                          out.bytes, out.size);
    const bmx_status status = out.failed ? bmx_fail_memory("the checkpoint")
                                         : bmx_replace_file(path, out.bytes, out.size);
    free(out.bytes);
    return status;
}

static bmx_status refuse_size(void)
{
    return bmx_fail(BMX_ERR_FORMAT, "corrupt: its size does not suit its contents");
}

static bmx_status read_run(const bmx_problem *p, uint32_t version, const char **cursor,
                           const char *end, bmx_restart *restart)
{
    const size_t k = p->options.n_components, d = p->job.rows.n_columns;
    run_head head = {0};
    const size_t head_size = version == 1 ? offsetof(run_head, model_sizes[1]) : sizeof head;
    if ((size_t)(end - *cursor) < head_size)
        return refuse_size();
    bmx_get(cursor, &head, head_size);
    const size_t arrays = bmx_add(bmx_mul(bmx_add(head.n_iter, d), sizeof(double)), k);
    if (arrays > (size_t)(end - *cursor))
        return refuse_size();
    if (!(head.reach >= 0 && isfinite(head.reach)))
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: the reach of its accelerator is %g", head.reach);
    bmx_status status = bmx_record_alloc(k, d, head.restart, &restart->record);
    for (size_t i = 0; status == BMX_OK && i < head.n_iter; i++) {
        double lower_bound;
        bmx_get(cursor, &lower_bound, sizeof lower_bound);
        status = bmx_record_iteration(restart->record, lower_bound);
    }
    if (status != BMX_OK)
        return status;
    bmx_record *r = restart->record;
    bmx_get(cursor, r->column_variances, d * sizeof(double));
    bmx_get(cursor, r->conditions, k);
    const double before = head.n_iter > 1 ? r->lower_bounds[head.n_iter - 2] : -INFINITY;
    r->change = version > 1 ? head.change : head.n_iter ? r->report.lower_bound - before : INFINITY;
    r->n_spent = head.n_spent;
    r->reach = head.reach;
    r->schedule = head.schedule;
    r->report.converged = head.flags & CONVERGED;
    r->report.column_variances = head.flags & HAS_VARIANCES ? r->column_variances : NULL;
    bmx_model **models[] = {&restart->model, restart->earlier, restart->earlier + 1};
    for (size_t i = 0; i < 3 && (i == 0 || head.model_sizes[i]); i++) {
        if (head.model_sizes[i] > (size_t)(end - *cursor))
            return refuse_size();
        BMX_TRY(bmx_decode_own_model(*cursor, head.model_sizes[i], models[i]));
        *cursor += head.model_sizes[i];
        const bmx_model *m = *models[i];
        if (head.restart >= p->n_restarts || m->k != k || m->d != d || m->names ||
            bmx_form_number(m->form) != p->options.covariance || m->has_noise != p->family.noise ||
            m->has_df != (p->family.df != 0))
            return bmx_fail(BMX_ERR_FORMAT, "corrupt: a restart does not suit its header");
    }
    return BMX_OK;
}

static bmx_status check_identity(const bmx_problem *p, const bmx_header *header,
                                 const identity *was)
{
    const identity now = identify(p);
    const bmx_fit_options *o = &p->options;
    if (header->k != o->n_components || header->covariance != o->covariance)
        return bmx_fail(BMX_ERR_ARGUMENT, "it is of a fit of %zu %s components, not %zu %s ones",
                        (size_t)header->k, bmx_form_name(header->covariance), o->n_components,
                        bmx_form_name(o->covariance));
    if (was->n_rows != now.n_rows || header->d != p->job.rows.n_columns)
        return bmx_fail(BMX_ERR_DATA, "it is of a fit to other data: %zu x %zu, not %zu x %zu",
                        (size_t)was->n_rows, (size_t)header->d, p->job.rows.n_rows,
                        p->job.rows.n_columns);
    if (was->dtype != now.dtype || was->digest != now.digest)
        return bmx_fail(BMX_ERR_DATA, "it is of a fit to other data: the rows' values, weights, "
                                      "type or order differ");
    const char *changed =
        was->init != now.init
            ? "starting model or prior, or other labels, frozen components or kind of mixture"
        : was->start != now.start         ? "kind of start"
        : was->seed != now.seed           ? "seed"
        : was->restarts != now.restarts   ? "number of restarts"
        : was->freeze != now.freeze       ? "set of frozen parameters"
        : was->reg_covar != now.reg_covar ? "reg_covar"
        : was->algorithm != now.algorithm ? "algorithm"
                                          : NULL;
    return changed ? bmx_fail(BMX_ERR_ARGUMENT, "it is of a fit with another %s", changed) : BMX_OK;
}

static bmx_status decode(const bmx_problem *p, const bmx_header *header, const bmx_buffer *file,
                         bmx_restart *current, bmx_restart *best)
{
    identity was = {.algorithm = p->options.algorithm};
    const size_t size = header->version == 1 ? offsetof(identity, algorithm) : sizeof was;
    bmx_status status = bmx_envelope_verify(header, file->bytes, file->size);
    if (status != BMX_OK || header->payload_size < size)
        return status == BMX_OK ? refuse_size() : status;
    const char *cursor = file->bytes + sizeof *header, *end = cursor + header->payload_size;
    bmx_get(&cursor, &was, size);
    /* Python's default was this number then, so the same call now says "auto". */
    if (header->version == 1 && was.reg_covar == 1e-6 && p->options.reg_covar == BMX_REG_AUTO)
        was.reg_covar = BMX_REG_AUTO;
    status = check_identity(p, header, &was);
    if (status == BMX_OK)
        status = read_run(p, header->version, &cursor, end, current);
    if (status == BMX_OK && cursor < end)
        status = read_run(p, header->version, &cursor, end, best);
    return status == BMX_OK && cursor < end ? refuse_size() : status;
}

/* An empty file, such as mktemp makes, is as good as none. */
static bmx_status read_file(const bmx_problem *p, FILE *file, bmx_restart *current,
                            bmx_restart *best)
{
    bmx_scanner s = {.read = bmx_read_stdio, .context = file};
    bmx_header header;
    const size_t held = bmx_scan_ahead(&s, sizeof header);
    if (held == 0)
        return bmx_scan_outcome(&s, BMX_OK);
    bmx_buffer whole = {0};
    bmx_status status = bmx_envelope_header(&KIND, s.window, held, &header);
    if (status == BMX_OK)
        status = bmx_scan_some(&s, bmx_add(bmx_envelope_size(header.payload_size), 1), &whole);
    if (status == BMX_OK)
        status = decode(p, &header, &whole, current, best);
    free(whole.bytes);
    return bmx_scan_outcome(&s, status);
}

static bmx_status resume(const char *path, const bmx_problem *p, bmx_restart *current,
                         bmx_restart *best)
{
    FILE *file = fopen(path, "rbe");
    if (!file && errno == ENOENT)
        return BMX_OK;
    const bmx_status status =
        file ? read_file(p, file, current, best)
             : bmx_fail(errno == ENOMEM ? BMX_ERR_MEMORY : BMX_ERR_IO, "%s", strerror(errno));
    const int cause = errno;
    if (file)
        fclose(file);
    errno = cause;
    if (status == BMX_OK)
        return status;
    return bmx_fail(status, "cannot resume from %s: %s; to start afresh, name another checkpoint",
                    path, bmx_last_error());
}

bmx_status bmx_fit_with_checkpoint(const bmx_rows *rows, const bmx_fit_options *options,
                                   const bmx_compute *compute, const char *path, bmx_model **model,
                                   bmx_fit_report **report)
{
    BMX_DEFAULT_MODES;
    const bmx_checkpointer checkpointer = {.resume = resume, .save = save, .path = path};
    return bmx_fit_resumably(rows, options, compute, path ? &checkpointer : NULL, model, report);
}
