/* One block's part in a pass over a source. */
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/model/stats.h"
#include "mixture/rows/blocks/request.h"
#include "mixture/rows/draw.h"

static bmx_extent extent_of(const bmx_request *r)
{
    const double *variances = r->head.extent == BMX_EXTENT_BY_COLUMN ? r->variances : NULL;
    return r->head.extent ? (bmx_extent){r->mean, *r->variance, variances} : (bmx_extent){0};
}

static bmx_mixture mixture_of(const bmx_request *r)
{
    return (bmx_mixture){.covariance = (bmx_covariance)r->head.covariance,
                         .k = r->head.k,
                         .d = r->head.d,
                         .log_weights = r->log_weights,
                         .log_norms = r->log_norms,
                         .means = r->means,
                         .covariances = r->covariances,
                         .factors = r->factors,
                         .condition_numbers = r->condition_numbers,
                         .log_sides = r->head.has_noise ? r->log_sides : NULL,
                         .log_noise = r->head.has_noise ? *r->log_noise : 0,
                         .df = r->head.has_df ? r->df : NULL,
                         .n_factors = r->head.n_factors,
                         .projections = r->projections};
}

static bmx_status tally(const bmx_request *r, size_t block, bmx_job *job, bmx_reply *reply)
{
    bmx_chances chances = {0};
    job->wants_digest = r->head.digest;
    bmx_status status = bmx_job_open(job, true);
    if (status == BMX_OK)
        status = bmx_find_chances(job, extent_of(r), &chances);
    if (status == BMX_OK)
        status = bmx_reply_alloc(&r->head, 1, reply);
    if (status == BMX_OK)
        *(bmx_tally *)bmx_reply_record(reply->bytes, 0) =
            (bmx_tally){block,       job->rows.n_rows,           job->n_positive,
                        job->digest, bmx_total_chance(&chances), job->largest_weight};
    free(chances.distances);
    return status;
}

static bmx_status draw(const bmx_request *r, size_t block, bmx_job *job, bmx_reply *reply)
{
    const size_t first = r->firsts[block], end = r->firsts[block + 1], count = end - first;
    if (count == 0)
        return bmx_reply_alloc(&r->head, 0, reply);
    bmx_status status = bmx_job_open(job, true);
    if (status != BMX_OK)
        return status;
    if (first > end || job->n_positive == 0 ||
        (r->head.n_points ? end > r->head.n_points : count != job->n_positive))
        return bmx_fail(BMX_ERR_DATA, "its rows have changed since the pass before");

    const size_t size = r->head.d * bmx_dtype_size(job->rows.dtype);
    const size_t error_size = bmx_error_size(&job->rows);
    char *data = bmx_alloc(count, size + error_size);
    double *weights = bmx_alloc(count, sizeof *weights);
    bmx_chances chances = {0};
    status = data && weights ? bmx_find_chances(job, extent_of(r), &chances)
                             : bmx_fail_memory("the start's sample");
    if (status == BMX_OK)
        status = bmx_draw_rows(&chances, r->head.n_points ? r->points + first : NULL, count,
                               (bmx_drawn){data, weights, data + count * size});
    if (status == BMX_OK)
        status = bmx_reply_alloc(&r->head, count, reply);
    for (size_t i = 0; status == BMX_OK && i < count; i++) {
        bmx_drawn_row *row = bmx_reply_record(reply->bytes, i);
        row->place = first + i;
        row->weight = weights[i];
        memcpy(row->values, data + i * size, size);
        memcpy(row->values + size, data + count * size + i * error_size, error_size);
    }
    free(chances.distances);
    free(weights);
    free(data);
    return status;
}

/* Earlier sums are brought to a block's scale of weights, which must leave them in range. */
static const double MOST_OUTWEIGHED = 1e18;

/* Sums of float32 chunks add up exactly in any order. Sums in float64 must be added in turn,
 * as in memory, or a slow fit would magnify the difference. */
static bool can_continue(const bmx_request *r, const bmx_job *job, const bmx_reply_head *earlier)
{
    const bool float64 =
        r->head.dtype == BMX_FLOAT64 || bmx_sums_are_sparse(r->head.sums_covariance, r->head.k);
    return r->head.n_whole && float64 && r->head.sums_covariance != BMX_TIED && !r->head.missing &&
           !job->rows.error_kind && job->backend == bmx_host_backend() && earlier &&
           earlier->n_records && bmx_same_request(&earlier->request, &r->head) &&
           earlier->weight < MOST_OUTWEIGHED * job->weight_scale;
}

/* A single pass, which may take over the sums of the `earlier` reply. Whether it must be repeated
 * is judged on the sums of all the blocks. */
static bmx_status sum(const bmx_request *r, bmx_job *job, bmx_reply_head *earlier, bmx_reply *reply)
{
    const bmx_mixture mixture = mixture_of(r);
    const bool wants_sums = r->head.question == BMX_ASK_SUMS;
    job->checks_late = true;
    job->aligned = r->head.n_whole > 0;
    bmx_status status = bmx_job_open(job, true);
    if (status == BMX_OK)
        status = bmx_reply_alloc(&r->head, wants_sums && job->n_positive, reply);
    if (status != BMX_OK || job->n_positive == 0)
        return status;
    bmx_reply_head *head = reply->bytes;
    head->weight = job->total_weight;
    if (!wants_sums) {
        const bmx_outputs none = {.size = sizeof none};
        status = job->backend->evaluate(job->session, &mixture, &none, &head->log_likelihood);
        head->log_likelihood *= job->weight_scale;
        return status;
    }
    bmx_sums sums = bmx_reply_sums(head);
    memcpy(sums.centres, r->centres, sums.k * sums.d * sizeof(double));
    const bool continues = can_continue(r, job, earlier);
    const bmx_pass pass = {.floors = r->head.hard ? NULL : r->floors,
                           .hard = r->head.hard,
                           .float64 = r->head.float64,
                           .n_whole = r->head.n_whole,
                           .absent = bmx_reply_absent(head),
                           .continues = continues};
    if (continues) {
        memcpy(sums.centres, bmx_reply_record(earlier, 0),
               bmx_sums_count(&r->head) * sizeof(double));
        sums.log_likelihood = earlier->log_likelihood;
        bmx_sums_scale(&sums, 1 / job->weight_scale);
    }
    status = job->backend->e_step(job->session, &mixture, &pass, &sums);
    if (job->weight_scale != 1)
        bmx_sums_scale(&sums, job->weight_scale);
    for (size_t i = 0; i < bmx_absent_count(&r->head); i++)
        pass.absent[i] *= job->weight_scale;
    head->log_likelihood = sums.log_likelihood;
    if (status == BMX_OK && continues) {
        bmx_sums so_far = bmx_reply_sums(earlier);
        bmx_clear_sums(&so_far);
        earlier->log_likelihood = 0;
    }
    return status;
}

/* Rows on a device cannot be dealt, and are summed whole. */
static bmx_status sum_batch(const bmx_request *r, size_t block, bmx_job *job,
                            bmx_reply_head *earlier, bmx_reply *reply)
{
    const bmx_batch_name name = r->head.batch;
    if (!name.n_batches || !job->rows.n_rows || !bmx_can_deal(job))
        return sum(r, job, earlier, reply);
    BMX_SCOPED(bmx_batches_close) bmx_batches batches = {0};
    BMX_SCOPED(bmx_job_close) bmx_job part = {0};
    bmx_rows rows;
    BMX_TRY(bmx_batches_open(&batches, job, name.n_batches, 1, name.key + block));
    BMX_TRY(bmx_get_batch(&batches, name.index, &rows));
    BMX_TRY(bmx_job_init(&part, &rows, &job->compute, 0));
    return sum(r, &part, NULL, reply);
}

static bmx_status answer(const bmx_request *r, size_t block, bmx_job *job, bmx_reply_head *earlier,
                         bmx_reply *reply)
{
    const size_t n_rows = job->rows.n_rows;
    if (block >= r->head.n_blocks)
        return bmx_fail(BMX_ERR_ARGUMENT, "the source has only %zu blocks",
                        (size_t)r->head.n_blocks);
    if (n_rows > 0 && job->rows.n_columns != r->head.d)
        return bmx_fail(BMX_ERR_ARGUMENT, "it has %zu columns, but the source has %zu",
                        job->rows.n_columns, (size_t)r->head.d);
    if (n_rows > 0 && job->rows.dtype != r->head.dtype)
        return bmx_fail(BMX_ERR_ARGUMENT, "its dtype is not the source's");
    if (n_rows > 0 && job->rows.error_kind != r->head.error_kind)
        return bmx_fail(BMX_ERR_ARGUMENT, "its error_kind is not the source's");
    const bmx_status status = r->head.question == BMX_ASK_TALLY ? tally(r, block, job, reply)
                              : r->head.question == BMX_ASK_ROWS
                                  ? draw(r, block, job, reply)
                                  : sum_batch(r, block, job, earlier, reply);
    if (status == BMX_OK)
        ((bmx_reply_head *)reply->bytes)->n_rows = n_rows;
    return status;
}

bmx_status bmx_answer(const void *request, size_t size, size_t block, const bmx_rows *rows,
                      const bmx_compute *compute, bmx_reply *reply)
{
    BMX_DEFAULT_MODES;
    if (!rows || !reply)
        return bmx_fail(BMX_ERR_ARGUMENT, "rows and reply must not be null");
    bmx_request r;
    bmx_rows own = {0};
    bmx_status status = bmx_request_view(request, size, &r);
    if (status == BMX_OK)
        status = bmx_import(&own, sizeof own, rows, "bmx_rows");
    if (status != BMX_OK)
        return status;
    own.missing = (bmx_missing)r.head.missing;
    if (own.n_rows == 0 && own.n_columns == 0)
        own.n_columns = r.head.d;

    bmx_job job;
    bmx_reply part = {0};
    status = bmx_job_init(&job, &own, compute, 0);
    if (status == BMX_OK)
        status = answer(&r, block, &job, reply->bytes, &part);
    if (status == BMX_OK)
        status = bmx_reply_add(reply, part.bytes, part.size);
    bmx_reply_clear(&part);
    bmx_job_close(&job);
    return status == BMX_OK ? status : bmx_fail(status, "block %zu: %s", block, bmx_last_error());
}
