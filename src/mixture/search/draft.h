/* A starting model, put together from other models' components. */
#ifndef BMX_SEARCH_DRAFT_H
#define BMX_SEARCH_DRAFT_H

#include "mixture/model/model.h"
#include "mixture/search/sample.h"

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
    double scale;                  /* multiplies its covariance */
    const bmx_sample_rows *source; /* set if the model is of that sample's standardised rows */
} bmx_draft_part;

bmx_status bmx_draft_begin(bmx_draft *draft, const bmx_form_entry *form, size_t k, size_t d);

void bmx_draft_add(bmx_draft *draft, bmx_draft_part part);

/* Adds all of a model's components but `except`, with their weights times `fraction`. */
void bmx_draft_add_all(bmx_draft *draft, const bmx_model *model, size_t except, double fraction,
                       const bmx_sample_rows *source);

/* Hands over the model, with weights that sum to 1. It is null if it has no density. */
bmx_status bmx_draft_finish(bmx_draft *draft, bmx_model **model);

/* A copy of the model with another covariance type, or the same. */
bmx_status bmx_recast(const bmx_model *from, const bmx_form_entry *form,
                      const bmx_sample_rows *source, bmx_model **model);

#endif
