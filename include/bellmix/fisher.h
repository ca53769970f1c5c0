/* Fisher vectors of sets of descriptors. docs/fisher-vectors.md gives the formulas. */
#ifndef BELLMIX_FISHER_H
#define BELLMIX_FISHER_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "bellmix/rows.h"

typedef enum {
    BMX_FISHER_VLFEAT = 0, /* means and variances */
    BMX_FISHER_YAEL = 1,   /* weights, means and variances; pooled if asked for */
    BMX_FISHER_SKIMAGE = 2 /* weights, means and variances */
} bmx_fisher_convention;

/* Bits of bmx_fisher_options.parts. */
enum {
    BMX_FISHER_WEIGHTS = 1,
    BMX_FISHER_MEANS = 2,
    BMX_FISHER_VARIANCES = 4,
    BMX_FISHER_POOLED = 8 /* one term for all of a component's variances */
};

/* Null means the defaults. "Improved" vectors are those with signed_power and normalize. */
typedef struct {
    size_t size;
    bmx_fisher_convention convention; /* default BMX_FISHER_VLFEAT */
    unsigned parts;    /* those of the convention's to give; the default, 0, is its usual ones */
    bool raw;          /* Yael only: do not divide by the Fisher information */
    bool hard;         /* give each row whole to its likeliest component */
    bool signed_power; /* take each value v to sign(v) |v|^alpha */
    bool normalize;    /* then scale the vector to length 1 */
    double alpha;      /* above 0 and at most 1; default 0.5 */
} bmx_fisher_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_fisher_options_init(bmx_fisher_options *options, size_t size);

/* The number of values in one vector. The model's covariance must be diag or spherical. */
BMX_API bmx_status bmx_fisher_length(const bmx_model *model, const bmx_fisher_options *options,
                                     size_t *length);

/* Writes a vector for each of `sets`, an array whose rows all have one type. `vectors` is
 * [n_sets][length], on the host: doubles for float64 rows, otherwise floats. An empty set gives
 * zeros, and row weights play no part. On a failure, some vectors may have been written.
 *
 * The model is prepared once, so give small sets many at a time. */
BMX_API bmx_status bmx_fisher_vectors(const bmx_model *model, const bmx_rows *sets, size_t n_sets,
                                      const bmx_fisher_options *options, const bmx_compute *compute,
                                      void *vectors);

#endif
