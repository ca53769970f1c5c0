/* Printing a model's parameters. */
#ifndef CLI_OUTPUT_MODEL_H
#define CLI_OUTPUT_MODEL_H

#include <jansson.h>

#include "bellmix/summary.h"
#include "support/forms.h"

/* The words for bmx_model_format, in its order. */
#define MODEL_FORMATS "auto|bmx|json|kaldi|kaldi-text|yael"

bmx_parameters parameters_of(const bmx_model *model);

/* The model's column names, or the usual stand-ins. Release them with free_texts(). */
char **column_names_of(const bmx_parameters *model);

/* Free summary->sizes even on failure. */
bool summarize(const bmx_model *model, const bmx_rows *rows, const bmx_compute *compute,
               bmx_summary *summary);

/* The model laid out to be read. `summary` may be null. */
void print_summary(const bmx_model *model, const bmx_summary *summary);

/* That on a terminal; otherwise the weights, means and standard deviations as CSV. */
void print_model(const bmx_model *model, const bmx_summary *summary);
bool prints_summary(void);

/* All the parameters as one JSON object, followed by the members of `extra`, which may be null. */
void print_model_json(const bmx_model *model, json_t *extra);

/* A number, or null where JSON has none. */
json_t *json_finite(double value);

#endif
