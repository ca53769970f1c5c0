/* The library's table of covariance forms. */
#ifndef CLI_FORMS_H
#define CLI_FORMS_H

#include "bellmix/model.h"

enum { MAX_FORMS = 32 }; /* a set of them is an unsigned */

bmx_form_info form_info(bmx_form form, size_t k, size_t d);
const char *covariance_name(bmx_form form);
bool has_matrices(bmx_form form);

/* The words, and then all the names and codes, until the next call. */
const char *form_names(const char *words);

/* Adds the forms of a list such as "diag,VEV", or "all", to a set. False if one is unknown. */
bool parse_forms(const char *list, unsigned *set);

/* Lists a set's forms, those with the fewest parameters first, and returns their number. */
size_t sort_forms(unsigned set, bmx_form sorted[MAX_FORMS]);

#endif
