/* A piecewise-linear table, in the forms that the command prints and writes. */
#ifndef CLI_OUTPUT_PWL_H
#define CLI_OUTPUT_PWL_H

#include "bellmix/pwl_design.h"

typedef struct {
    const char *function; /* its name */
    bmx_pwl_target target;
    const bmx_pwl *table;
    const bmx_segment *segments;
    size_t n_segments;
    bmx_line lines[BMX_MAX_SEGMENTS];
    bmx_pwl_error error;
} pwl_result;

/* The input at which a segment starts. */
int64_t segment_start(const pwl_result *result, size_t index);

/* The error over those of the inputs from `first` to `last` that are in the domain. Returns false,
 * and says nothing, if none is. */
bool error_between(const pwl_result *result, int64_t first, int64_t last, bmx_pwl_error *error);

/* A row for each segment: aligned on a terminal, and otherwise CSV. */
void print_pwl(const pwl_result *result);

/* These save as save_bytes() does. `name` is a C identifier. */
bool save_pwl_json(const pwl_result *result, const char *path);
bool save_pwl_header(const pwl_result *result, const char *name, const char *path);
bool save_pwl_picture(const pwl_result *result, const char *path);

#endif
