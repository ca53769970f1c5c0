/* Reading R's named lists, and making them. */
#ifndef BELLMIX_R_VALUES_H
#define BELLMIX_R_VALUES_H

#define R_NO_REMAP
#include <Rinternals.h>
#include <stdbool.h>
#include <stddef.h>

/* R_NilValue if the list has no such member. */
SEXP member(SEXP list, const char *name);

/* Users can edit a model, so these raise an R error for a member of the wrong type or length. The
 * optional ones give null, or `otherwise`, for one that is absent. */
const double *doubles(SEXP list, const char *name, size_t count);
const double *optional_doubles(SEXP list, const char *name, size_t count);
double number(SEXP list, const char *name, double otherwise);
const char *string(SEXP list, const char *name);
const char *const *optional_strings(SEXP list, const char *name, size_t count); /* as UTF-8 */
bool flag(SEXP list, const char *name);

/* Whole numbers that R has checked, in memory that lasts until the call returns. */
const size_t *sizes(SEXP list, const char *name, size_t *count);

/* The length of a member along one of its axes, or 0 if it has no such axis. */
size_t extent(SEXP list, const char *name, int axis);

/* A record collects named values, and keeps them from the garbage collector. Protect a new one. */
SEXP new_record(void);
SEXP record_as_list(SEXP record);

/* These return what they added. Null `values` or `strings` add NULL, and a NaN number is NA. */
SEXP add(SEXP record, const char *name, SEXP value);
SEXP add_number(SEXP record, const char *name, double value);
SEXP add_flag(SEXP record, const char *name, bool value);
SEXP add_strings(SEXP record, const char *name, const char *const *strings, size_t count);
SEXP add_doubles(SEXP record, const char *name, const double *values, size_t count);

/* The same for a row-major array. R's has the same bytes, and so its axes in reverse. */
SEXP add_array(SEXP record, const char *name, const double *values, size_t n_axes,
               const size_t *shape);

/* Adds a vector for the caller to fill. */
double *add_space(SEXP record, const char *name, size_t count);

#endif
