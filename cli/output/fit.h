/* A fit as JSON. */
#ifndef CLI_OUTPUT_FIT_H
#define CLI_OUTPUT_FIT_H

#include <jansson.h>

#include "bellmix/evaluate.h"
#include "bellmix/fit.h"

/* The members that follow those of its model, which has k components. */
json_t *json_of_fit(const bmx_fit_report *report, size_t k, size_t n_rows, bmx_criteria criteria);

#endif
