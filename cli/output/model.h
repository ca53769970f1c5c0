/* Printing a model's parameters. */
#ifndef CLI_OUTPUT_MODEL_H
#define CLI_OUTPUT_MODEL_H

#include <jansson.h>

#include "support/forms.h"

/* The words for bmx_model_format, in its order. */
#define MODEL_FORMATS "auto|bmx|json|kaldi|kaldi-text|yael"

bmx_parameters parameters_of(const bmx_model *model);

/* The model's column names, or the usual stand-ins. Release them with free_texts(). */
char **column_names_of(const bmx_parameters *model);

/* Component j's covariance of columns a and b, whatever the model's type. */
double covariance_of(const bmx_parameters *model, size_t j, size_t a, size_t b);

/* Weights, means and standard deviations: laid out to be read on a terminal, otherwise CSV. */
void print_model(const bmx_parameters *model);

/* All the parameters as one JSON object, followed by the members of `extra`, which may be null. */
void print_model_json(const bmx_model *model, json_t *extra);

/* A number, or null where JSON has none. */
json_t *json_finite(double value);

#endif
