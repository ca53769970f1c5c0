/* A model and its fit to some rows, in a few numbers and as text to read. */
#ifndef BELLMIX_SUMMARY_H
#define BELLMIX_SUMMARY_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "bellmix/rows.h"

typedef struct {
    size_t size;
    size_t n_parameters; /* the free ones: usually bmx_model_n_parameters() */
    double *sizes;       /* [k] the weight of the rows that each component is the likeliest for */
    double noise_size;   /* the same for a noise component */
    double total_weight, log_likelihood;
    double bic, aic, icl; /* lower is better; NaN if the row weights cannot be counts */
} bmx_summary;

/* Set the first three members, and this fills `sizes` and the rest, by a pass in float64. A source
 * must have `read`. A failure can leave `sizes` partly written. */
BMX_API bmx_status bmx_summarize(const bmx_model *model, const bmx_rows *rows,
                                 const bmx_compute *compute, bmx_summary *summary);

/* Makes lines of UTF-8 that show the summary, and the model's weights, means and standard
 * deviations. A summary of no weight gives only its n_parameters, and it may be null. [d] `names`
 * are the columns'; their control characters become question marks. */
BMX_API bmx_status bmx_summary_text(const bmx_model *model, const bmx_summary *summary,
                                    const char *const *names, char **text);

/* Null is allowed. */
BMX_API void bmx_summary_text_free(char *text);

#endif
