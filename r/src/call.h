/* One call from R into the library. R's errors and interrupts leave by longjmp, so whatever the
 * library allocates is put in the call, which frees it on any way out. */
#ifndef BELLMIX_R_CALL_H
#define BELLMIX_R_CALL_H

#include "bellmix/bellmix.h"
#include "values.h"

typedef struct call {
    void (*task)(struct call *);
    SEXP arguments; /* a named list */
    SEXP result;    /* a record */
    SEXP fail;      /* an R function that raises a message of the library's as an error */
    bmx_compute compute;

    SEXP jump; /* where an interrupt was going, until the library has returned */
    bool interrupted;

    bmx_model *model, *twin;
    bmx_fit_report *report;
    bmx_selection *selection;
    bmx_drawing *drawing;
    char *text;
} call;

/* Follows every call of the library that can fail. Returns only if that one succeeded. */
void check(call *c, bmx_status status);

/* convert.c: the arguments `rows` and `weights`, and `model`; a model and labels as R has them. */
bmx_rows given_rows(const call *c);
const bmx_model *given_model(call *c);
void add_model(call *c, SEXP record, const bmx_model *model);
void add_labels(SEXP record, const int64_t *labels, size_t n);

/* fit.c */
void task_forms(call *c);
void task_nulls(call *c);
void task_fit(call *c);
void task_select(call *c);

/* use.c */
void task_evaluate(call *c);
void task_summarize(call *c);
void task_summary_text(call *c);
void task_sample(call *c);
void task_load(call *c);
void task_save(call *c);

/* picture.c */
void task_colours(call *c);
void task_telling_columns(call *c);
void task_limits(call *c);
void task_panel(call *c);

#endif
