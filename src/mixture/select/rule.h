/* What a table's columns allow of a component's width. docs/select.md gives the reasons. */
#ifndef BMX_SELECT_RULE_H
#define BMX_SELECT_RULE_H

#include "mixture/select/climb.h"
#include "mixture/select/sample.h"

/* A variance below this share of a column's own is lost in the arithmetic. */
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
} bmx_rule;

/* Makes the rule for the rows of a fitter that has measured its columns. Free it whatever this
 * returns. */
bmx_status bmx_make_rule(bmx_fitter *fitter, const bmx_sample_rows *sample,
                         const bmx_select_options *options, bmx_rule *rule);
void bmx_rule_free(bmx_rule *rule);

/* The least variance that a column of the rows' type can show about this mean. */
static inline double bmx_grain(const bmx_rule *rule, double mean)
{
    return (rule->epsilon * mean) * (rule->epsilon * mean);
}

/* Each listed column's variance given the other listed ones, in a d x d covariance less `reg` on
 * its diagonal. Needs 2 count^2 values of scratch. */
void bmx_partial_variances(const double *covariance, const double *reg, size_t d,
                           const bmx_extents *extents, double *scratch, double *variances);

#endif
