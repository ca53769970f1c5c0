/* A starting model, put together from other models' components. */
#ifndef BMX_SELECT_DRAFT_H
#define BMX_SELECT_DRAFT_H

#include "mixture/model.h"
#include "mixture/select/sample.h"

typedef struct {
    bmx_model *model;
    size_t count;  /* of components so far */
    double weight; /* their sum */
} bmx_draft;

/* A component of a model of any covariance type. */
typedef struct {
    const bmx_model *model;
    size_t index;
    double weight;
    double widening;               /* multiplies its covariance */
    const bmx_sample_rows *source; /* set if the model is of that sample's standardised rows */
} bmx_draft_part;

bmx_status bmx_draft_begin(bmx_draft *draft, bmx_covariance covariance, size_t k, size_t d);

void bmx_draft_add(bmx_draft *draft, bmx_draft_part part);

/* Adds all of a model's components but `except`, with their weights times `share`. */
void bmx_draft_add_all(bmx_draft *draft, const bmx_model *model, size_t except, double share,
                       const bmx_sample_rows *source);

/* Hands over the model, with weights that sum to 1. It is null if it has no density. */
bmx_status bmx_draft_finish(bmx_draft *draft, bmx_model **model);

/* A copy of the model with another covariance type, or the same. */
bmx_status bmx_recast(const bmx_model *from, bmx_covariance covariance,
                      const bmx_sample_rows *source, bmx_model **model);

#endif
