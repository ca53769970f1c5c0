/* The model's insides. */
#ifndef BMX_MIXTURE_MODEL_H
#define BMX_MIXTURE_MODEL_H

#include "backend/backend.h"
#include "mixture/model/forms.h"

/* Weights whose sum is this near 1 are taken to sum to 1. */
#define BMX_WEIGHT_SUM_SLACK 1e-5

/* bmx_mixture describes the arrays that it shares. */
struct bmx_model {
    const bmx_form_entry *form;
    bmx_covariance covariance; /* the form's layout */
    size_t k, d;
    double *weights, *means, *covariances, *factors;
    size_t n_factors; /* the form's */
    double *loadings, *projections;
    double *log_dets; /* [k] of the covariances */
    double *reg;      /* [d] zeros unless has_reg */
    bool has_reg;
    size_t n_frozen; /* parameters that the fit which made it kept as they were */
    double *log_weights, *log_norms, *condition_numbers; /* derived from the rest */
    bool has_noise;
    double noise_weight;          /* 0 without it */
    double *box;                  /* [2][d] as bmx_parameters.noise_box */
    double *log_sides, log_noise; /* derived */
    bool has_df, fixed_df;
    double *df;   /* [k] */
    char **names; /* [d] or null; one allocation */
    void *memory;
};

/* The number of values in the covariances. */
static inline size_t bmx_covariance_count(bmx_covariance covariance, size_t k, size_t d)
{
    return covariance == BMX_TIED ? d * d : bmx_covariance_offset(covariance, d, k);
}

/* The number of values in one component's loadings. */
static inline size_t bmx_loading_count(const bmx_model *model)
{
    return model->n_factors * model->d;
}

/* The number of separate covariances. */
static inline size_t bmx_n_covariances(const bmx_model *model)
{
    return model->covariance == BMX_TIED ? 1 : model->k;
}

/* The components that have covariance j are j up to this one. */
static inline size_t bmx_sharers_end(const bmx_model *model, size_t j)
{
    return model->covariance == BMX_TIED ? model->k : j + 1;
}

/* The sum of the weights and the noise's, which is 1 unless the model is unnormalised. */
double bmx_weight_sum(const bmx_model *model);

/* A model whose arrays are yet to be filled. */
bmx_status bmx_model_alloc(bmx_form form, size_t k, size_t d, bmx_model **model);

/* The same, for a shape that is known to be valid. */
bmx_status bmx_model_alloc_as(const bmx_form_entry *form, size_t k, size_t d, bmx_model **model);

/* Copies all but the names to a model of the same shape. */
void bmx_model_assign(bmx_model *to, const bmx_model *from);

/* Copies the noise component, or the lack of one, to a model of the same columns. */
void bmx_model_copy_noise(bmx_model *to, const bmx_model *from);

/* Likewise the degrees of freedom, to a model of as many components. */
void bmx_model_copy_df(bmx_model *to, const bmx_model *from);

static inline void bmx_model_swap(bmx_model **a, bmx_model **b)
{
    bmx_model *was = *a;
    *a = *b;
    *b = was;
}

/* May leave a copy to be freed even when it fails. */
bmx_status bmx_model_copy(const bmx_model *model, bmx_model **copy);

/* An unnormalised copy of the listed components and any noise, without the names. The model must
 * have no factors. */
bmx_status bmx_model_pick(const bmx_model *model, const size_t *picked, size_t count,
                          bmx_model **part);

/* Copies the names, if there are any, into a model that has none. */
bmx_status bmx_model_set_names(bmx_model *model, const char *const *names);

/* Sets n_frozen. */
void bmx_model_note_frozen(bmx_model *model, unsigned freeze, const uint8_t *freeze_each);

/* Sets what is derived from the weights, log_dets, box and df. */
void bmx_model_derive(bmx_model *model);

/* Makes a model of weights, means and covariances that no M-step gave: normalises, constrains and
 * factors. False if it has no density. `scratch` holds bmx_covariance_scratch() values. */
bool bmx_model_complete(bmx_model *model, double *scratch);

bmx_mixture bmx_model_view(const bmx_model *model);

/* A mixture that scores rows by their distance from each centre. It keeps 4 k `values`. */
bmx_mixture bmx_balls(const double *centres, size_t k, size_t d, double variance, double *values);

/* Checks a noise component's weight, and its [2][d] box unless that is null. */
bmx_status bmx_check_noise(double weight, const double *box, size_t d);

bmx_status bmx_check_df(const double *df, size_t k);

/* Checks all but the covariances that a model was given. */
bmx_status bmx_model_check(const bmx_model *model, bool unnormalized);

#endif
