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

/* A component of a model of any layout. */
typedef struct {
    const bmx_model *model;
    size_t index;
    double weight;
    double scale;                    /* multiplies its covariance */
    const bmx_search_sample *source; /* set if the model is of that sample's standardised rows */
} bmx_draft_part;

bmx_status bmx_draft_begin(bmx_draft *draft, const bmx_form_entry *form, size_t k, size_t d);

void bmx_draft_add(bmx_draft *draft, bmx_draft_part part);

/* Adds all of a model's components but the two listed, which may be SIZE_MAX, and its noise. */
void bmx_draft_add_others(bmx_draft *draft, const bmx_model *model, size_t except, size_t nor,
                          const bmx_search_sample *source);

/* Moves the latest component's mean by shift * [d] direction. Unless covariances are tied, its own
 * gets stretch * direction direction' added. */
void bmx_draft_move(bmx_draft *draft, const double *direction, double shift, double stretch);

/* Adds the component that has the moments of these two together. [d] `apart` is scratch. */
void bmx_draft_add_merged(bmx_draft *draft, const bmx_model *model, size_t i, size_t j,
                          double *apart);

/* Hands over the model, which is null if it has no density. Components that were not added get no
 * weight. */
bmx_status bmx_draft_finish(bmx_draft *draft, bmx_model **model);

/* A copy of the model in another form or the same, with room for k components. */
bmx_status bmx_recast(const bmx_model *from, const bmx_form_entry *form, size_t k,
                      const bmx_search_sample *source, bmx_model **model);

/* Puts the heaviest component first, so that an optimum looks the same whichever start found it. */
bmx_status bmx_sort_components(bmx_model **model);

/* The same, and [k] `marks` go with their components. They may be null. */
bmx_status bmx_sort_marked(bmx_model **model, uint8_t *marks);

#endif
