/* Scoring diagonal mixtures in integers, by the rule of Intel's GNA, and quantising models to it.
 * docs/integer-mixtures.md gives the details. */
#ifndef BELLMIX_INTEGER_MIXTURE_H
#define BELLMIX_INTEGER_MIXTURE_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "bellmix/rows.h"

/* Sizes past these are refused with BMX_ERR_LIMIT. */
#define BMX_MAX_INTEGER_STATES 262144
#define BMX_MAX_INTEGER_COMPONENTS 4096
#define BMX_MAX_INTEGER_COLUMNS 256

/* A mixture for each of s states: made once, then read-only. */
typedef struct bmx_integer_mixture bmx_integer_mixture;

/* Members left zero take their defaults. */
typedef struct {
    size_t size;
    size_t n_states;
    size_t n_components; /* of each state */
    size_t n_columns;
    const uint8_t *means;          /* [s][k][d] */
    const void *inverse_variances; /* [s][k][d] */
    bmx_dtype variance_dtype;      /* BMX_UINT8 or BMX_UINT16 */
    const uint32_t *constants;     /* [s][k] */
    size_t constants_stride;       /* from one state to the next; 0 means k. GNA makes it even */
    /* What the integers stand for, if that is known; otherwise null and 0. A value in column c is
     * about offsets[c] + steps[c] feature, and a log joint density is about
     * score_offset - score_step score. */
    const double *offsets, *steps; /* [d] */
    double score_offset, score_step;
} bmx_integer_parameters;

/* Makes a mixture from a copy of the parameters. */
BMX_API bmx_status bmx_integer_mixture_create(const bmx_integer_parameters *parameters,
                                              bmx_integer_mixture **mixture);

/* Null is allowed. */
BMX_API void bmx_integer_mixture_free(bmx_integer_mixture *mixture);

/* Points `parameters` (set its size first) into the mixture, for as long as the mixture lives. */
BMX_API bmx_status bmx_integer_mixture_parameters(const bmx_integer_mixture *mixture,
                                                  bmx_integer_parameters *parameters);

/* Scores rows of BMX_UINT8 features on the CPU. A component's score is its constant plus the sum
 * of (feature - mean)^2 inverse_variance, saturated to uint32; lower is better.
 *
 * `scores`, [s][n], gets the least of each state's, or max_score if that is less. `labels`, [s][n]
 * too, gets the component that has the least; ties go to the lower index. Either may be null.
 * Only cancelling can leave them partly written. */
BMX_API bmx_status bmx_integer_score(const bmx_integer_mixture *mixture, const bmx_rows *features,
                                     uint32_t max_score, const bmx_compute *compute,
                                     uint32_t *scores, int64_t *labels);

/* Quantises diag or spherical models over the same columns, one for each state. States with fewer
 * components than the largest are filled up with ones that always score UINT32_MAX. */
BMX_API bmx_status bmx_quantize(const bmx_model *const *models, size_t n_states,
                                bmx_dtype variance_dtype, bmx_integer_mixture **mixture);

/* Turns rows in the models' units into [n][d] features: the nearest, from 0 to 255. */
BMX_API bmx_status bmx_quantize_rows(const bmx_integer_mixture *mixture, const bmx_rows *rows,
                                     uint8_t *features);

/* What quantising costs. An error is the gap, in nats, between the log joint density that a score
 * stands for and that of the model's best component. Shares and errors cover each state and row. */
typedef struct {
    size_t size;
    double same_label; /* the share whose best component is the model's */
    double mean_error, max_error;
    double clipped;   /* the share of the rows' values that lie beyond the features' range */
    double saturated; /* the share of scores that are UINT32_MAX */
} bmx_quantize_report;

/* Scores at least one row both ways. `models` are the mixture's, one for each state. Row weights
 * play no part. Set report->size first. */
BMX_API bmx_status bmx_quantize_compare(const bmx_integer_mixture *mixture,
                                        const bmx_model *const *models, size_t n_states,
                                        const bmx_rows *rows, const bmx_compute *compute,
                                        bmx_quantize_report *report);

#endif
