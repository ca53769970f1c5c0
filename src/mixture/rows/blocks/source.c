#include "mixture/rows/blocks/source.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/model/stats.h"
#include "mixture/rows/blocks/request.h"
#include "mixture/rows/digest.h"

typedef struct {
    bmx_source source;
    const bmx_job *job;
    uint64_t n_requests;
    double last_pulse;
    bmx_batch_name batch;
    double weight_summed;
    bmx_tally tallies[]; /* [n_blocks] from the first pass */
} session;

static bmx_status new_request(session *s, bmx_request_head head, bmx_request *request)
{
    head.serial = s->n_requests++;
    head.n_blocks = s->source.n_blocks;
    head.dtype = s->job->rows.dtype;
    head.missing = s->job->rows.missing;
    head.error_kind = s->job->rows.error_kind;
    head.d = s->job->rows.n_columns;
    if (head.k == 0)
        head.covariance = head.sums_covariance = BMX_DIAG; /* which allows the most columns */
    request->head = head;
    return bmx_request_alloc(request);
}

static bmx_status read_blocks(session *s, const bmx_request *request, bmx_reply *reply)
{
    const bool drawing = request->head.question == BMX_ASK_ROWS;
    bmx_status status = BMX_OK;
    for (size_t block = 0; status == BMX_OK && block < s->source.n_blocks; block++) {
        bmx_rows rows = {.size = sizeof rows};
        if (!drawing || request->firsts[block] < request->firsts[block + 1])
            status = bmx_source_read(&s->source, block, &rows);
        if (status == BMX_OK)
            status =
                bmx_answer(request->bytes, request->size, block, &rows, &s->job->compute, reply);
        if (status == BMX_OK)
            status = bmx_pulse(&s->job->compute, &s->last_pulse);
    }
    return status;
}

/* A view of some of a block's rows. */
static bmx_rows slice(bmx_rows rows, size_t first, size_t count)
{
    rows.stride = rows.stride ? rows.stride : rows.n_columns;
    rows.data = (const char *)rows.data + first * rows.stride * bmx_dtype_size(rows.dtype);
    rows.weights = rows.weights ? rows.weights + first : NULL;
    rows.n_rows = count;
    return rows;
}

/* Adds rows to the end of a seam, whose weights have room for its values after them. */
static void extend(bmx_rows *seam, double *weights, bmx_rows rows)
{
    const size_t size = seam->n_columns * bmx_dtype_size(seam->dtype);
    for (size_t i = 0; i < rows.n_rows; i++, seam->n_rows++) {
        memcpy((char *)(weights + BMX_ALIGNED_ROWS) + seam->n_rows * size, slice(rows, i, 1).data,
               size);
        weights[seam->n_rows] = bmx_row_weight(&rows, i);
    }
}

/* As read_blocks(), in pieces that start at multiples of BMX_ALIGNED_ROWS. The rows around each
 * border between blocks are copied into one piece, the seam. */
static bmx_status read_aligned(session *s, const bmx_request *request, bmx_reply *reply)
{
    const bmx_rows *whole = &s->job->rows;
    const bmx_compute *compute = &s->job->compute;
    const size_t n_blocks = s->source.n_blocks;
    BMX_OWNED double *weights =
        bmx_alloc(BMX_ALIGNED_ROWS, 8 + whole->n_columns * bmx_dtype_size(whole->dtype));
    if (!weights)
        return bmx_fail_memory("the rows between two blocks");
    bmx_rows seam = {sizeof seam, .data = weights + BMX_ALIGNED_ROWS, .dtype = whole->dtype,
                     .n_columns = whole->n_columns, .weights = weights};
    for (size_t block = 0; block < n_blocks; block++) {
        bmx_rows rows = {.size = sizeof rows};
        BMX_TRY(bmx_source_read(&s->source, block, &rows));
        /* bmx_answer() says what is wrong with a block that has changed. */
        if (rows.on_device || !rows.data || rows.dtype != whole->dtype ||
            rows.n_columns != whole->n_columns) {
            BMX_TRY(bmx_answer(request->bytes, request->size, block, &rows, compute, reply));
            continue;
        }
        const size_t head = seam.n_rows ? bmx_min(BMX_ALIGNED_ROWS - seam.n_rows, rows.n_rows) : 0;
        const size_t tail = (rows.n_rows - head) % BMX_ALIGNED_ROWS;
        const bmx_rows body = slice(rows, head, rows.n_rows - head - tail);
        extend(&seam, weights, slice(rows, 0, head));
        if (seam.n_rows == BMX_ALIGNED_ROWS) {
            BMX_TRY(bmx_answer(request->bytes, request->size, block, &seam, compute, reply));
            seam.n_rows = 0;
        }
        BMX_TRY(bmx_answer(request->bytes, request->size, block, &body, compute, reply));
        extend(&seam, weights, slice(rows, rows.n_rows - tail, tail));
        BMX_TRY(bmx_pulse(compute, &s->last_pulse));
    }
    BMX_TRY(bmx_answer(request->bytes, request->size, n_blocks - 1, &seam, compute, reply));
    ((bmx_reply_head *)reply->bytes)->n_blocks = n_blocks;
    return BMX_OK;
}

/* Gets the reply of all the blocks, and frees the request. */
static bmx_status ask(session *s, bmx_request *request, bmx_reply *reply)
{
    bmx_set_error("the source could not answer"); /* unless it says more */
    const bmx_status status =
        !s->source.read ? s->source.ask(request->bytes, request->size, reply, s->source.context)
        : request->head.n_whole ? read_aligned(s, request, reply)
                                : read_blocks(s, request, reply);
    free(request->bytes);
    if (status != BMX_OK)
        return status;
    const bmx_reply_head *head = reply->bytes;
    if (head && !bmx_same_request(&head->request, &request->head))
        return bmx_fail(BMX_ERR_ARGUMENT, "the source's reply is to another request");
    if (!head || head->n_blocks != s->source.n_blocks)
        return bmx_fail(BMX_ERR_ARGUMENT, "the source has %zu blocks, but its reply is from %zu",
                        s->source.n_blocks, head ? (size_t)head->n_blocks : 0);
    if (request->head.serial > 0 && request->head.question != BMX_ASK_ROWS &&
        head->n_rows != s->job->rows.n_rows)
        return bmx_fail(BMX_ERR_DATA, "the source had %zu rows, but now has %zu",
                        s->job->rows.n_rows, (size_t)head->n_rows);
    return BMX_OK;
}

static uint64_t kind_of(bmx_extent extent)
{
    return !extent.mean       ? BMX_EXTENT_NONE
           : extent.variances ? BMX_EXTENT_BY_COLUMN
                              : BMX_EXTENT_PLAIN;
}

static void set_extent(const bmx_request *request, bmx_extent extent)
{
    if (!extent.mean)
        return;
    memcpy(request->mean, extent.mean, request->head.d * sizeof(double));
    *request->variance = extent.variance;
    if (extent.variances)
        memcpy(request->variances, extent.variances, request->head.d * sizeof(double));
}

static bmx_status take_tallies(session *s, bmx_extent extent, bool digest, bmx_tally *tallies)
{
    const size_t n = s->source.n_blocks;
    const bmx_request_head head = {
        .question = BMX_ASK_TALLY, .extent = kind_of(extent), .digest = digest};
    bmx_request request;
    bmx_status status = new_request(s, head, &request);
    if (status != BMX_OK)
        return status;
    set_extent(&request, extent);
    bmx_reply reply = {0};
    status = ask(s, &request, &reply);
    for (size_t i = 0; i < n; i++)
        tallies[i] = (bmx_tally){.block = n};
    const bmx_reply_head *found = reply.bytes;
    for (size_t i = 0; status == BMX_OK && i < found->n_records; i++) {
        const bmx_tally *tally = bmx_reply_record(found, i);
        if (tally->block >= n || tallies[tally->block].block != n)
            status = bmx_fail(BMX_ERR_ARGUMENT, "block %zu answered twice", (size_t)tally->block);
        else
            tallies[tally->block] = *tally;
    }
    bmx_reply_clear(&reply);
    return status;
}

/* Gives each of the sample's points to the block in whose part of the cumulative chance it lies. */
static void distribute_points(const bmx_request *request, const bmx_tally *tallies,
                              const double *uniforms)
{
    const size_t n_blocks = request->head.n_blocks, n = request->head.n_points;
    double length = 0, passed = 0;
    size_t last = 0;
    for (size_t block = 0; block < n_blocks; block++) {
        length += tallies[block].chance;
        last = tallies[block].n_positive ? block : last;
    }
    for (size_t block = 0, i = 0; block < n_blocks; block++) {
        for (; i < n; i++) {
            const double point = bmx_stratified_point(i, n, uniforms[i], length);
            if (block != last && point >= passed + tallies[block].chance)
                break;
            request->points[i] = point - passed;
        }
        passed += tallies[block].chance;
        request->firsts[block + 1] = i;
    }
}

static bmx_status take_rows(const bmx_reply_head *reply, size_t n, bmx_drawn to)
{
    const size_t size = reply->request.d * bmx_dtype_size((bmx_dtype)reply->request.dtype);
    const size_t error_size =
        bmx_dtype_size((bmx_dtype)reply->request.dtype) *
        bmx_error_count((bmx_error_kind)reply->request.error_kind, reply->request.d);
    bool sound = reply->n_records == n;
    for (size_t i = 0; sound && i < n; i++) {
        const bmx_drawn_row *row = bmx_reply_record(reply, i);
        sound = row->place < n;
        if (sound) {
            memcpy((char *)to.data + row->place * size, row->values, size);
            to.weights[row->place] = row->weight;
        }
        if (sound && to.errors)
            memcpy((char *)to.errors + row->place * error_size, row->values + size, error_size);
    }
    return sound ? BMX_OK : bmx_fail(BMX_ERR_DATA, "the source's rows changed between passes");
}

bmx_status bmx_source_sample(const bmx_job *job, bmx_extent extent, const double *uniforms,
                             size_t n, bmx_drawn to)
{
    session *s = (session *)job->session;
    bmx_tally *favoured = extent.mean ? bmx_alloc(s->source.n_blocks, sizeof *favoured) : NULL;
    bmx_status status = !extent.mean ? BMX_OK
                        : favoured   ? take_tallies(s, extent, false, favoured)
                                     : bmx_fail_memory("the start's sample");
    const bmx_request_head head = {
        .question = BMX_ASK_ROWS, .extent = kind_of(extent), .n_points = uniforms ? n : 0};
    bmx_request request;
    bmx_reply reply = {0};
    if (status == BMX_OK)
        status = new_request(s, head, &request);
    if (status == BMX_OK) {
        set_extent(&request, extent);
        if (uniforms)
            distribute_points(&request, favoured ? favoured : s->tallies, uniforms);
        for (size_t block = 0; !uniforms && block < s->source.n_blocks; block++)
            request.firsts[block + 1] = request.firsts[block] + s->tallies[block].n_positive;
        status = ask(s, &request, &reply);
    }
    if (status == BMX_OK)
        status = take_rows(reply.bytes, n, to);
    bmx_reply_clear(&reply);
    free(favoured);
    return status;
}

static bmx_status new_mixture_request(session *s, bmx_request_head head, const bmx_mixture *m,
                                      bmx_request *request)
{
    head.k = m->k;
    head.covariance = m->covariance;
    head.has_noise = m->log_sides != NULL;
    head.has_df = m->df != NULL;
    head.n_factors = m->n_factors;
    const bmx_status status = new_request(s, head, request);
    if (status != BMX_OK)
        return status;
    const size_t count = bmx_covariance_count(m->covariance, m->k, m->d);
    memcpy(request->log_weights, m->log_weights, m->k * sizeof(double));
    memcpy(request->log_norms, m->log_norms, m->k * sizeof(double));
    memcpy(request->condition_numbers, m->condition_numbers, m->k * sizeof(double));
    memcpy(request->means, m->means, m->k * m->d * sizeof(double));
    memcpy(request->covariances, m->covariances, count * sizeof(double));
    memcpy(request->factors, m->factors, count * sizeof(double));
    if (m->df)
        memcpy(request->df, m->df, m->k * sizeof(double));
    if (m->n_factors)
        memcpy(request->projections, m->projections, m->k * m->n_factors * m->d * sizeof(double));
    if (m->log_sides) {
        memcpy(request->log_sides, m->log_sides, m->d * sizeof(double));
        *request->log_noise = m->log_noise;
    }
    return BMX_OK;
}

static bmx_status evaluate(bmx_session *opaque, const bmx_mixture *mixture,
                           const bmx_outputs *outputs, double *log_likelihood)
{
    (void)outputs;
    session *s = (session *)opaque;
    const bmx_request_head head = {.question = BMX_ASK_LIKELIHOOD, .sums_covariance = BMX_DIAG};
    bmx_request request;
    bmx_reply reply = {0};
    bmx_status status = new_mixture_request(s, head, mixture, &request);
    if (status == BMX_OK)
        status = ask(s, &request, &reply);
    if (status == BMX_OK)
        *log_likelihood = ((const bmx_reply_head *)reply.bytes)->log_likelihood;
    bmx_reply_clear(&reply);
    return status;
}

static bmx_status e_step(bmx_session *opaque, const bmx_mixture *mixture, const bmx_pass *pass,
                         bmx_sums *sums)
{
    session *s = (session *)opaque;
    const bmx_request_head head = {.question = BMX_ASK_SUMS,
                                   .sums_covariance = sums->covariance,
                                   .hard = pass->hard,
                                   .float64 = pass->float64,
                                   .n_whole = s->batch.n_batches ? 0 : pass->n_whole,
                                   .batch = s->batch};
    bmx_request request;
    bmx_status status = new_mixture_request(s, head, mixture, &request);
    if (status != BMX_OK)
        return status;
    if (!pass->hard)
        memcpy(request.floors, pass->floors, sums->k * sizeof(double));
    memcpy(request.centres, sums->centres, sums->k * sums->d * sizeof(double));
    bmx_reply reply = {0};
    status = ask(s, &request, &reply);
    const bmx_reply_head *found = reply.bytes;
    s->weight_summed = status == BMX_OK ? found->weight : 0;
    if (status == BMX_OK && found->n_records == 0 && s->batch.n_batches) {
        bmx_clear_sums(sums);
    } else if (status == BMX_OK && found->n_records != 1) {
        status = bmx_fail(BMX_ERR_DATA, "the source's rows changed between passes");
    } else if (status == BMX_OK) {
        memcpy(sums->centres, bmx_reply_record(found, 0),
               bmx_sums_count(&found->request) * sizeof(double));
        sums->log_likelihood = found->log_likelihood;
        if (pass->absent)
            memcpy(pass->absent, bmx_reply_absent(found), sums->k * sums->d * sizeof(double));
    }
    bmx_reply_clear(&reply);
    return status;
}

void bmx_source_narrow(const bmx_job *job, bmx_batch_name batch)
{
    ((session *)job->session)->batch = batch;
}

double bmx_source_weight_summed(const bmx_job *job)
{
    return ((const session *)job->session)->weight_summed;
}

static void close_session(bmx_session *opaque)
{
    free(opaque);
}

static const bmx_backend backend = {
    .name = "source", .close = close_session, .evaluate = evaluate, .e_step = e_step};

bmx_status bmx_job_open_summing(bmx_job *job)
{
    if (!job->rows.source)
        return bmx_job_open(job, true);
    bmx_source source = {0};
    bmx_status status = bmx_import(&source, sizeof source, job->rows.source, "bmx_source");
    if (status != BMX_OK)
        return status;
    if (!source.read == !source.ask)
        return bmx_fail(BMX_ERR_ARGUMENT, "a source must have either read or ask");
    session *s = bmx_alloc(bmx_add(sizeof *s, bmx_mul(source.n_blocks, sizeof(bmx_tally))), 1);
    if (!s)
        return bmx_fail_memory("the source's blocks");
    *s = (session){.source = source, .job = job};
    job->backend = &backend;
    job->session = (bmx_session *)s;
    job->rows.n_rows = job->n_positive = 0;
    job->total_weight = job->largest_weight = 0;
    if (source.n_blocks > 0)
        status = take_tallies(s, (bmx_extent){0}, job->wants_digest, s->tallies);
    for (size_t block = 0; status == BMX_OK && block < source.n_blocks; block++) {
        const bmx_tally *tally = &s->tallies[block];
        job->rows.n_rows += tally->n_rows;
        job->n_positive += tally->n_positive;
        job->total_weight += tally->chance;
        job->largest_weight = fmax(job->largest_weight, tally->largest_weight);
        job->digest = bmx_digest_join(job->digest, tally->digest, tally->n_rows);
    }
    if (status == BMX_OK && !isfinite(job->total_weight))
        status = bmx_fail(BMX_ERR_DATA, "the sum of the row weights overflows");
    if (job->rows.n_rows == 0) {
        free(s);
        job->session = NULL;
    }
    return status;
}
