/* Telling a component that has collapsed from one that is merely tight. See docs/select.md. */
#ifndef BMX_SELECT_COLLAPSE_H
#define BMX_SELECT_COLLAPSE_H

#include "mixture/select/climb.h"
#include "mixture/select/sample.h"

/* The columns in which a component can collapse, leaving out those in which the whole table has. */
typedef struct {
    size_t count;
    size_t *columns;
    double *whole;  /* the variance of each over all the rows, given the others */
    double *floors; /* below this, such a variance has collapsed */
} bmx_extents;

typedef struct {
    bmx_extents axes;     /* for diag and spherical */
    bmx_extents matrices; /* for full and tied */
    double n_rows;        /* that weights of 1 stand for */
    double epsilon;       /* of the rows' type */
    bmx_reg reg;          /* for the fits */
    bmx_reg probe;        /* far smaller */
} bmx_rule;

/* Makes the rule for the rows of a fitter that has measured its columns. Free it whatever this
 * returns. */
bmx_status bmx_make_rule(bmx_fitter *fitter, const bmx_sample_rows *sample,
                         const bmx_select_options *options, bmx_rule *rule);
void bmx_rule_free(bmx_rule *rule);

/* Sets the trial's flaw and column. With `thorough`, a doubt is settled by more iterations;
 * without, it goes in the trial's favour. */
bmx_status bmx_judge(const bmx_rule *rule, bmx_fitter *fitter, bool thorough, bmx_trial *trial);

#endif
