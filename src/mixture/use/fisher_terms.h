/* From one set's sums to its Fisher vector. */
#ifndef BMX_MIXTURE_FISHER_TERMS_H
#define BMX_MIXTURE_FISHER_TERMS_H

#include "bellmix/fisher.h"
#include "mixture/model/model.h"

typedef struct {
    const bmx_model *model;
    bmx_fisher_options options; /* checked, and with its parts set */
    bmx_dtype dtype;            /* of the vector */
} bmx_fisher_terms;

size_t bmx_count_fisher_terms(const bmx_fisher_options *options, size_t k, size_t d);

/* `n` is the number of rows. False if a term overflows. */
bool bmx_write_fisher_terms(const bmx_fisher_terms *terms, const bmx_sums *sums, double n,
                            void *vector);

#endif
