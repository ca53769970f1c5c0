/* Going between covariances, precisions and factors. Index j counts separate covariances: a tied
 * model has one. */
#ifndef BMX_MIXTURE_SPREAD_H
#define BMX_MIXTURE_SPREAD_H

#include "mixture/model/model.h"

/* Sets the model's covariances, factors, log_dets and condition numbers from the caller's array. */
bmx_status bmx_covariance_import(bmx_model *model, bmx_spread form, const double *values);

/* Sets factor j, with its log_det and condition number, from covariance j. False if that is not
 * positive definite. */
bool bmx_covariance_factor(bmx_model *model, size_t j, double *scratch);

/* Sets the log_det, condition number and any projections from covariance j and factor j. False if
 * either is not finite. */
bool bmx_covariance_measure(bmx_model *model, size_t j);

/* Sets the condition number from covariance j and factor j. False if it is not finite. */
bool bmx_covariance_set_condition(bmx_model *model, size_t j);

/* Copies covariance j with all that follows from it, between models of one shape. */
void bmx_covariance_copy(const bmx_model *from, size_t j, bmx_model *to);

/* Multiplies [d] `x` by component j's factor, and returns its squared Mahalanobis length. */
double bmx_whiten(const bmx_model *model, size_t j, double *x);

/* Column a's variance given the columns before it. Without matrices, that is its own. */
static inline double bmx_pivot(const bmx_model *model, size_t j, size_t a)
{
    const double factor = model->factors[bmx_covariance_offset(model->covariance, model->d, j) +
                                         a * bmx_diagonal_step(model->covariance, model->d)];
    return 1 / (factor * factor);
}

typedef struct {
    const double *counts;      /* [k] of the rows behind each scatter, to any common factor */
    const bmx_model *previous; /* null, or a model of the same shape; the rest as in bmx_scatters */
    bool rough;
    int threads;
} bmx_constraining;

/* Takes the covariances of a constrained model as scatters, replaces them by the likeliest that its
 * form allows, and factors those. False if they are too singular. */
bool bmx_constrain(bmx_model *model, bmx_constraining how, double *scratch);

/* How many values of scratch a factorisation or a constraint needs. */
static inline size_t bmx_covariance_scratch(const bmx_model *model)
{
    const size_t k = model->k, size = bmx_covariance_count(model->covariance, 1, model->d);
    return model->form->constrain             ? 2 * k + bmx_constraint_scratch(k, model->d, size)
           : bmx_is_matrix(model->covariance) ? size
                                              : 0;
}

/* Of factoring one matrix, as bmx_thread_count() measures work. */
static inline size_t bmx_factoring_cost(size_t d)
{
    return 4 * d * d * (d + 60);
}

#endif
