/* The bytes of requests and replies: a head, then arrays whose sizes follow from it. */
#ifndef BMX_MIXTURE_REQUEST_H
#define BMX_MIXTURE_REQUEST_H

#include <string.h>

#include "backend/backend.h"
#include "bellmix/source.h"
#include "mixture/rows/batches.h"

/* What is asked of each block, and the records that it replies with. */
typedef enum {
    BMX_ASK_TALLY,      /* one bmx_tally */
    BMX_ASK_ROWS,       /* a bmx_drawn_row for each of its points */
    BMX_ASK_LIKELIHOOD, /* none */
    BMX_ASK_SUMS        /* the arrays of a bmx_sums, unless it is empty; replies add them up */
} bmx_question;

/* Whether far rows are favoured, and how distance is measured. */
enum { BMX_EXTENT_NONE, BMX_EXTENT_PLAIN, BMX_EXTENT_BY_COLUMN };

/* Every member has 8 bytes, so that there is no padding to send. */
typedef struct {
    uint64_t tag;
    uint64_t serial; /* counts one call's requests, so that a stale reply shows */
    uint64_t question, n_blocks;
    uint64_t dtype, missing, error_kind, d;
    uint64_t k, covariance, sums_covariance; /* k is 0 without a mixture */
    uint64_t has_noise, has_df, n_factors;
    uint64_t hard, float64, n_whole;
    uint64_t digest;      /* tallies need theirs */
    uint64_t extent;      /* a BMX_EXTENT_ value */
    uint64_t n_points;    /* 0 draws every row of positive weight */
    bmx_batch_name batch; /* of each block, to be summed */
} bmx_request_head;

static inline bool bmx_same_request(const bmx_request_head *a, const bmx_request_head *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* A view of a request's bytes. Arrays that its question does not use are empty. */
typedef struct {
    bmx_request_head head;
    void *bytes;
    size_t size;
    double *log_weights, *log_norms, *condition_numbers, *means, *covariances,
        *factors;                  /* the mixture */
    double *log_sides, *log_noise; /* its noise */
    double *df, *projections;
    double *floors, *centres;            /* the pass */
    double *mean, *variance, *variances; /* the extent */
    uint64_t *firsts; /* [n_blocks + 1] where each block's rows start in the sample */
    double *points;   /* [n_points] each from the start of its block */
} bmx_request;

/* Makes zeroed arrays for request->head. Release request->bytes with free(). */
bmx_status bmx_request_alloc(bmx_request *request);

/* Checks bytes from elsewhere, and points the view into them. */
bmx_status bmx_request_view(const void *bytes, size_t size, bmx_request *request);

typedef struct {
    uint64_t block, n_rows, n_positive;
    uint64_t digest;
    double chance; /* the total, which without an extent is the weight */
    double largest_weight;
} bmx_tally;

typedef struct {
    uint64_t place; /* in the sample */
    double weight;
    char values[]; /* and then any errors */
} bmx_drawn_row;

typedef struct {
    bmx_request_head request;
    uint64_t n_blocks, n_rows; /* that have answered */
    uint64_t n_records;
    double log_likelihood, weight; /* of the rows that were summed */
} bmx_reply_head;

/* A zeroed reply for one block. */
bmx_status bmx_reply_alloc(const bmx_request_head *request, size_t n_records, bmx_reply *reply);

void *bmx_reply_record(const bmx_reply_head *reply, size_t index);

/* How many values the arrays of its sums have. */
size_t bmx_sums_count(const bmx_request_head *request);

/* A view of the record of a reply to BMX_ASK_SUMS. */
bmx_sums bmx_reply_sums(const bmx_reply_head *reply);

/* That record ends with this many values of bmx_pass.absent. Without any, the view is null. */
size_t bmx_absent_count(const bmx_request_head *request);
double *bmx_reply_absent(const bmx_reply_head *reply);

#endif
