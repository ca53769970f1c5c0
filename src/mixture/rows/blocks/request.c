#include "mixture/rows/blocks/request.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "mixture/model/stats.h"

/* "BMXASK", and a number that changes whenever the layout does. */
static const uint64_t TAG = 0x424d5841534b0007;

static size_t place_arrays(bmx_request *r)
{
    const bmx_request_head *head = &r->head;
    const size_t k = head->k, d = head->d, n_sums = head->question == BMX_ASK_SUMS ? k : 0;
    const size_t count = k ? bmx_covariance_count((bmx_covariance)head->covariance, k, d) : 0;
    const size_t n_firsts = head->question == BMX_ASK_ROWS ? bmx_add(head->n_blocks, 1) : 0;
    bmx_arena arena = {.base = r->bytes};
    bmx_take(&arena, 1, sizeof *head);
    r->log_weights = bmx_take(&arena, k, sizeof(double));
    r->log_norms = bmx_take(&arena, k, sizeof(double));
    r->condition_numbers = bmx_take(&arena, k, sizeof(double));
    r->means = bmx_take(&arena, k * d, sizeof(double));
    r->covariances = bmx_take(&arena, count, sizeof(double));
    r->factors = bmx_take(&arena, count, sizeof(double));
    r->log_sides = bmx_take(&arena, head->has_noise ? d : 0, sizeof(double));
    r->log_noise = bmx_take(&arena, head->has_noise != 0, sizeof(double));
    r->df = bmx_take(&arena, head->has_df ? k : 0, sizeof(double));
    r->projections = bmx_take(&arena, k * head->n_factors * d, sizeof(double));
    r->floors = bmx_take(&arena, n_sums, sizeof(double));
    r->centres = bmx_take(&arena, n_sums * d, sizeof(double));
    r->mean = bmx_take(&arena, head->extent ? d : 0, sizeof(double));
    r->variance = bmx_take(&arena, head->extent != 0, sizeof(double));
    r->variances = bmx_take(&arena, head->extent == BMX_EXTENT_BY_COLUMN ? d : 0, sizeof(double));
    r->firsts = bmx_take(&arena, n_firsts, sizeof(uint64_t));
    r->points = bmx_take(&arena, head->n_points, sizeof(double));
    return arena.used;
}

bmx_status bmx_request_alloc(bmx_request *request)
{
    request->head.tag = TAG;
    request->bytes = NULL;
    request->size = place_arrays(request);
    request->bytes = bmx_alloc_zero(request->size, 1);
    if (!request->bytes)
        return bmx_fail_memory("a request to the source");
    memcpy(request->bytes, &request->head, sizeof request->head);
    place_arrays(request);
    return BMX_OK;
}

/* Whether `size` bytes can be read as something that starts with a request's head. */
static bool starts_soundly(const void *bytes, size_t size, size_t least)
{
    const bmx_request_head *head = bytes;
    if (!bytes || size < least || (uintptr_t)bytes % sizeof(double) != 0 || head->tag != TAG)
        return false;
    const size_t k = bmx_max(head->k, 1);
    return head->question <= BMX_ASK_SUMS && head->dtype <= BMX_UINT8 &&
           head->error_kind <= BMX_ERROR_COVARIANCES && head->batch.n_batches <= UINT32_MAX &&
           head->batch.index < bmx_max(head->batch.n_batches, 1) &&
           head->n_factors <= BMX_MAX_FACTORS &&
           (!head->n_factors ||
            (head->covariance == BMX_DIAG && head->sums_covariance == BMX_DIAG && !head->has_df &&
             !head->hard)) &&
           (head->k > 0) == (head->question >= BMX_ASK_LIKELIHOOD) &&
           bmx_check_layout((bmx_covariance)head->covariance, k, head->d) == BMX_OK &&
           bmx_check_layout((bmx_covariance)head->sums_covariance, k, head->d) == BMX_OK;
}

static bmx_status refuse(const char *what)
{
    return bmx_fail(BMX_ERR_FORMAT,
                    "the %s is cut, corrupt, not aligned, or from another version of bellmix",
                    what);
}

bmx_status bmx_request_view(const void *bytes, size_t size, bmx_request *request)
{
    if (!starts_soundly(bytes, size, sizeof request->head))
        return refuse("request");
    *request = (bmx_request){.head = *(const bmx_request_head *)bytes, .size = size};
    if (place_arrays(request) != size)
        return refuse("request");
    request->bytes = (void *)bytes;
    place_arrays(request);
    return BMX_OK;
}

size_t bmx_absent_count(const bmx_request_head *head)
{
    return head->hard && head->missing ? head->k * head->d : 0;
}

static size_t latent_count(const bmx_request_head *head)
{
    return head->has_df ? BMX_STUDENT_SUMS
                        : head->n_factors * bmx_factor_width(head->d, head->n_factors);
}

size_t bmx_sums_count(const bmx_request_head *head)
{
    return bmx_stats_count((bmx_covariance)head->sums_covariance, head->k, head->d) +
           head->k * latent_count(head);
}

static size_t record_size(const bmx_request_head *head)
{
    if (head->question == BMX_ASK_SUMS)
        return (bmx_sums_count(head) + bmx_absent_count(head)) * sizeof(double);
    if (head->question == BMX_ASK_ROWS)
        return sizeof(bmx_drawn_row) +
               bmx_round_up((head->d + bmx_error_count((bmx_error_kind)head->error_kind, head->d)) *
                                bmx_dtype_size((bmx_dtype)head->dtype),
                            sizeof(double));
    return sizeof(bmx_tally);
}

static size_t reply_size(const bmx_request_head *request, size_t n_records)
{
    return bmx_add(sizeof(bmx_reply_head), bmx_mul(n_records, record_size(request)));
}

bmx_status bmx_reply_alloc(const bmx_request_head *request, size_t n_records, bmx_reply *reply)
{
    const size_t size = reply_size(request, n_records);
    bmx_reply_head *head = bmx_alloc_zero(size, 1);
    if (!head)
        return bmx_fail_memory("a block's reply");
    *head = (bmx_reply_head){.request = *request, .n_blocks = 1, .n_records = n_records};
    *reply = (bmx_reply){head, size};
    return BMX_OK;
}

void *bmx_reply_record(const bmx_reply_head *reply, size_t index)
{
    return (char *)reply + reply_size(&reply->request, index);
}

bmx_sums bmx_reply_sums(const bmx_reply_head *reply)
{
    const bmx_request_head *head = &reply->request;
    bmx_sums sums = bmx_sums_over((bmx_covariance)head->sums_covariance, head->k, head->d,
                                  bmx_reply_record(reply, 0));
    sums.n_latent = latent_count(head);
    return sums;
}

double *bmx_reply_absent(const bmx_reply_head *reply)
{
    const size_t count = bmx_absent_count(&reply->request);
    return count ? (double *)bmx_reply_record(reply, 1) - count : NULL;
}

static bmx_status append_records(bmx_reply *reply, const bmx_reply_head *other)
{
    const bool is_first = !reply->bytes;
    const size_t before = is_first ? 0 : ((const bmx_reply_head *)reply->bytes)->n_records;
    const size_t size = reply_size(&other->request, before + other->n_records);
    bmx_reply_head *head = realloc(reply->bytes, size);
    if (!head)
        return bmx_fail_memory("the blocks' replies");
    if (is_first)
        *head = (bmx_reply_head){.request = other->request};
    memcpy(bmx_reply_record(head, before), bmx_reply_record(other, 0),
           other->n_records * record_size(&other->request));
    head->n_records += other->n_records;
    *reply = (bmx_reply){head, size};
    return BMX_OK;
}

bmx_status bmx_reply_add(bmx_reply *reply, const void *bytes, size_t size)
{
    BMX_DEFAULT_MODES;
    if (!reply || (size > 0 && bytes == reply->bytes))
        return bmx_fail(BMX_ERR_ARGUMENT, "adding needs two separate replies");
    if (size == 0)
        return BMX_OK;
    const bmx_reply_head *other = bytes;
    if (!starts_soundly(bytes, size, sizeof *other) ||
        size != reply_size(&other->request, other->n_records))
        return refuse("reply");
    bmx_reply_head *head = reply->bytes;
    if (head && !bmx_same_request(&head->request, &other->request))
        return bmx_fail(BMX_ERR_ARGUMENT, "the replies are to different requests");

    bmx_status status;
    if (head && head->request.question == BMX_ASK_SUMS && head->n_records && other->n_records) {
        bmx_sums into = bmx_reply_sums(head);
        const bmx_sums from = bmx_reply_sums(other);
        status = bmx_sums_add(&into, &from);
        for (size_t i = 0; status == BMX_OK && i < bmx_absent_count(&head->request); i++)
            bmx_reply_absent(head)[i] += bmx_reply_absent(other)[i];
    } else {
        status = append_records(reply, other);
    }
    if (status != BMX_OK)
        return status;
    head = reply->bytes;
    head->n_blocks += other->n_blocks;
    head->n_rows += other->n_rows;
    head->log_likelihood += other->log_likelihood;
    head->weight += other->weight;
    return BMX_OK;
}

void bmx_reply_clear(bmx_reply *reply)
{
    if (!reply)
        return;
    free(reply->bytes);
    *reply = (bmx_reply){0};
}
