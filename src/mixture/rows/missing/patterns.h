/* Sorting rows by which of their values are missing. */
#ifndef BMX_MIXTURE_PATTERNS_H
#define BMX_MIXTURE_PATTERNS_H

#include "bellmix/compute.h"
#include "bellmix/rows.h"

/* A copy of some of the rows. Either they share one pattern, and the copy has only their observed
 * columns, or it has every column, with NaN for the missing values and like patterns together. */
typedef struct {
    bmx_rows rows;   /* with its weights, if there are any */
    size_t *order;   /* [d] the copy's columns, then the others */
    size_t *indices; /* [rows.n_rows] where each came from */
} bmx_part;

/* A pattern gets a part of its own if it is complete, or has one row in this many. */
enum { BMX_PART_SHARE = 32, BMX_MAX_PARTS = BMX_PART_SHARE + 2 };

typedef struct {
    bmx_part parts[BMX_MAX_PARTS]; /* none is empty */
    size_t count;
} bmx_parts;

/* Splits float rows on the host. An infinite value is BMX_ERR_DATA. `parts` arrives zeroed; free it
 * whatever this returns. */
bmx_status bmx_split_by_pattern(const bmx_rows *rows, const bmx_compute *compute, bmx_parts *parts);

void bmx_parts_free(bmx_parts *parts);

#endif
