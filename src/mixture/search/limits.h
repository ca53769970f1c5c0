/* What a table's columns allow of a component's width. docs/select.md gives the reasons. */
#ifndef BMX_SEARCH_LIMITS_H
#define BMX_SEARCH_LIMITS_H

#include "mixture/search/sample.h"
#include "mixture/search/trial.h"

/* A variance below this fraction of a column's own is lost in the arithmetic. */
#define BMX_SINGULAR 1e-12

/* The columns in which a component can collapse, leaving out those in which the whole table has. */
typedef struct {
    size_t count;
    size_t *columns;
    double *whole;      /* the variance of each over all the rows */
    double *floors;     /* below this, a component's has collapsed */
    double rows_needed; /* to have a covariance at all */
} bmx_extents;

typedef struct {
    bmx_extents axes;     /* for each column's own variance */
    bmx_extents matrices; /* for its variance given the others, in full and tied covariances */
    double n_rows;        /* that the mixture's weights share out */
    double n_positive;    /* rows of positive weight */
    double epsilon;       /* of the rows' type */
    bmx_reg reg;          /* for the fits */
    bmx_reg probe;        /* far smaller */
} bmx_limits;

/* Free them whatever this returns. */
bmx_status bmx_find_limits(const bmx_job *job, const bmx_columns *columns,
                           const bmx_sample_rows *sample, const bmx_select_options *options,
                           bmx_limits *limits);
void bmx_limits_free(bmx_limits *limits);

/* The least variance that a column of the rows' type can show about this mean. */
static inline double bmx_grain(const bmx_limits *limits, double mean)
{
    return (limits->epsilon * mean) * (limits->epsilon * mean);
}

/* Each listed column's variance given the other listed ones, in a d x d covariance less `reg` on
 * its diagonal. Needs 2 count^2 values of scratch. */
void bmx_partial_variances(const double *covariance, const double *reg, size_t d,
                           const bmx_extents *extents, double *scratch, double *variances);

#endif
