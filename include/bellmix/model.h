/* A Gaussian mixture: made once, then read-only. */
#ifndef BELLMIX_MODEL_H
#define BELLMIX_MODEL_H

#include "bellmix/status.h"

/* Sizes past these are refused with BMX_ERR_LIMIT. */
#define BMX_MAX_COMPONENTS 1048576
#define BMX_MAX_COLUMNS 1048576
#define BMX_MAX_MATRIX_COLUMNS 8192 /* for full and tied covariance */
#define BMX_MAX_FACTORS 128

/* The layouts, each with the shape of its covariances, precisions and precision factors. */
typedef enum {
    BMX_FULL = 0,     /* [k][d][d] */
    BMX_DIAG = 1,     /* [k][d] */
    BMX_TIED = 2,     /* [d][d] */
    BMX_SPHERICAL = 3 /* [k] */
} bmx_covariance;

/* A covariance form is the constraint that a fit puts on the covariances. Forms are numbered from
 * 0, and the first four are the values of bmx_covariance: each is all that its layout can hold. */
typedef unsigned bmx_form;

/* The others, by their codes. docs/covariance-forms.md describes them. */
enum {
    BMX_EII = 4, /* in the layout BMX_SPHERICAL */
    BMX_EEI = 5, /* these three in BMX_DIAG */
    BMX_VEI = 6,
    BMX_EVI = 7,
    BMX_VEE = 8, /* the rest in BMX_FULL */
    BMX_EVE = 9,
    BMX_VVE = 10,
    BMX_EEV = 11,
    BMX_VEV = 12,
    BMX_EVV = 13,
    /* A diagonal, in the layout BMX_DIAG, plus a matrix of low rank: see docs/factors.md. It goes
     * with an `n_factors`. bmx_form_count() and the counts of a form's parameters leave it out. */
    BMX_FACTOR = 14
};

typedef struct {
    size_t size;
    const char *name; /* such as "full" */
    bmx_covariance layout;
    size_t n_axes, shape[3]; /* of the covariances; lengths past n_axes are 1 */
    size_t n_parameters;     /* the free ones in the covariances */
    /* mclust's name, such as "VVV". Its letters say whether the components' volumes, shapes and
     * orientations are Equal, Variable, or those of the Identity. */
    const char *code;
} bmx_form_info;

BMX_API size_t bmx_form_count(void);

/* Finds a form by its name or its code, in either case. */
BMX_API bmx_status bmx_form_named(const char *name, bmx_form *form);

/* Describes a form for k components of d columns. Set info->size first. */
BMX_API bmx_status bmx_form_describe(bmx_form form, size_t k, size_t d, bmx_form_info *info);

/* The ways to state how components spread. */
typedef enum {
    BMX_COVARIANCES = 0,
    BMX_PRECISIONS = 1, /* inverse covariances */
    /* U with precision = U U', as scikit-learn's precisions_cholesky_; 1 / standard deviation for
     * diag and spherical. U is given out upper triangular, and taken in any invertible form. */
    BMX_PRECISION_FACTORS = 2
} bmx_spread;

typedef struct bmx_model bmx_model;

/* Members left zero take their defaults. */
typedef struct {
    size_t size;
    bmx_covariance covariance;
    size_t n_components;
    size_t n_columns;
    const double *weights; /* [k], not negative, summing to 1 within 1e-5 */
    const double *means;   /* [k][d] */
    const double *spread;  /* symmetric to float32 rounding, and positive definite */
    bmx_spread form;       /* what `spread` holds */
    /* [k] determinants of the covariances, or their logarithms: at most one of the two. They are
     * used as given. With neither, they are computed from `spread`. */
    const double *determinants;
    const double *log_determinants;
    const double *reg_covar; /* [d] what a fit added to each variance, or its floor; may be null */
    const char *const *column_names; /* [d] UTF-8 strings; may be null */
    bool unnormalized;               /* take weights with any positive sum, as they are */
    /* If above 0, there is a noise component: a constant density, which is 1 over the volume of a
     * box. Its weight and the others sum to 1. docs/outliers.md describes it. */
    double noise_weight;
    const double *noise_box; /* [2][d] each column's lower edge, then its upper one */
    /* Null, or [k] positive degrees of freedom. The components are then Student's t, and `spread`
     * is of their scale matrices. docs/outliers.md describes them. */
    const double *df;
    bool fixed_df; /* steps from the model keep those, and BIC does not count them */
    /* Null, or [k][n_factors][d] for factor covariance. With L a component's, its covariance is L'L
     * plus the diagonal that `spread` states. */
    const double *loadings;
    size_t n_factors;
} bmx_parameters;

/* Makes a model from a copy of the parameters. Here `covariance` may be any bmx_form, which later
 * steps from the model keep to; `spread` is taken as it is. */
BMX_API bmx_status bmx_model_create(const bmx_parameters *parameters, bmx_model **model);

/* Null is allowed. */
BMX_API void bmx_model_free(bmx_model *model);

/* Points `parameters` (set its size first) into the model, for as long as the model lives.
 * `covariance` is the layout, `spread` holds covariances, and `log_determinants` is set. */
BMX_API bmx_status bmx_model_parameters(const bmx_model *model, bmx_parameters *parameters);

/* The form that the model was fitted or made with. */
BMX_API bmx_form bmx_model_form(const bmx_model *model);

/* Writes the covariances, precisions or precision factors to `out`. */
BMX_API bmx_status bmx_model_spread(const bmx_model *model, bmx_spread form, double *out);

/* The number of free parameters, as BIC and AIC count them. Those that the fit which made the model
 * froze are left out; a model file does not record them. */
BMX_API size_t bmx_model_n_parameters(const bmx_model *model);

/* The same, less what the BMX_FREEZE_ bits name: those in `freeze` for all the components, and
 * those in [k] `freeze_each`, which may be null, for single ones. */
BMX_API size_t bmx_model_free_parameters(const bmx_model *model, unsigned freeze,
                                         const uint8_t *freeze_each);

/* The same for k plain Gaussians of d columns, less what the BMX_FREEZE_ bits in `freeze` name. 0
 * for an unknown form. */
BMX_API size_t bmx_free_parameters(bmx_form form, size_t k, size_t d, unsigned freeze);

/* Draws n rows: `rows` is [n][d], and `labels`, which may be null, is [n], with -1 for noise. Each
 * row is an independent draw that depends only on the seed and on its number, counted from `first`,
 * so a long sample can be drawn in pieces. */
BMX_API bmx_status bmx_sample(const bmx_model *model, uint64_t seed, uint64_t first, size_t n,
                              double *rows, int64_t *labels);

#endif
