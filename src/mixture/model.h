/* The model's insides. */
#ifndef BMX_MIXTURE_MODEL_H
#define BMX_MIXTURE_MODEL_H

#include "backend/backend.h"

/* bmx_mixture describes the arrays that it shares. */
struct bmx_model {
    bmx_covariance covariance;
    size_t k, d;
    double *weights, *means, *covariances, *factors;
    double *log_dets; /* [k] of the covariances */
    double *reg;      /* [d] zeros unless has_reg */
    bool has_reg;
    double *log_weights, *log_norms, *condition_numbers; /* derived from the rest */
    char **names;                                        /* [d] or null; one allocation */
    void *memory;
};

/* Refuses an unknown type, and sizes that are 0 or past the limits. */
bmx_status bmx_check_shape(bmx_covariance covariance, size_t k, size_t d);

const char *bmx_covariance_name(bmx_covariance covariance);

/* The number of values in the covariances. */
size_t bmx_covariance_count(bmx_covariance covariance, size_t k, size_t d);

/* The number of separate covariances. */
static inline size_t bmx_n_covariances(const bmx_model *model)
{
    return model->covariance == BMX_TIED ? 1 : model->k;
}

/* The sum of the weights, which is 1 unless the model is unnormalised. */
double bmx_weight_sum(const bmx_model *model);

/* A model whose arrays are yet to be filled. */
bmx_status bmx_model_alloc(bmx_covariance covariance, size_t k, size_t d, bmx_model **model);

/* May leave a copy to be freed even when it fails. */
bmx_status bmx_model_copy(const bmx_model *model, bmx_model **copy);

/* Copies the names, if there are any, into a model that has none. */
bmx_status bmx_model_set_names(bmx_model *model, const char *const *names);

/* Sets log_weights and log_norms from weights and log_dets. */
void bmx_model_derive(bmx_model *model);

bmx_mixture bmx_model_view(const bmx_model *model);

/* Checks the weights, means, log determinants and reg_covar that a model was given. */
bmx_status bmx_model_check(const bmx_model *model, bool unnormalized);

#endif
