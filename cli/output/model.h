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

/* The cells of that CSV: its header, and line j, which is the noise's after the components'. */
void put_component_header(const bmx_parameters *model);
void put_component(const bmx_parameters *model, size_t j);
size_t count_component_lines(const bmx_parameters *model);

/* All the parameters as one JSON object. */
json_t *json_of_model(const bmx_model *model);

/* Prints a value, and releases it. */
void put_json(json_t *value);

/* Prints the model's object, followed by the members of `extra`, which may be null. */
void print_model_json(const bmx_model *model, json_t *extra);

/* A number, or null where JSON has none. */
json_t *json_finite(double value);

/* A string, with ? for what is not ASCII if the text is not UTF-8, as a path may not be. */
json_t *json_text(const char *text);

#endif
