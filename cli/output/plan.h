/* Checking before any work that a subcommand's outputs can be written, and destroy nothing. */
#ifndef CLI_OUTPUT_PLAN_H
#define CLI_OUTPUT_PLAN_H

#include "input/table/settings.h"

/* Any member may be null. */
typedef struct {
    const char *source;          /* a model or table to read */
    char **data;                 /* ends with null */
    const input_settings *input; /* for those */
    bool force;
    const char *model, *checkpoint, *picture, *table; /* to write, beside standard output */
} file_plan;

#define FORCE_OPTION(type)                                                                         \
    {                                                                                              \
        "force", NULL, 0, OPTION_FLAG, offsetof(type, force),                                      \
            "let an output replace a file of another kind"                                         \
    }

bool check_plan(const file_plan *plan);

/* For a file that is found to be an input only later. */
bool check_not_output(const char *path);

/* Whether a planned file is standard output, which then gets nothing else. */
bool saves_to_output(void);

/* Where to save an unfinished model that is meant for `path`: there, if it replaces nothing, or
 * else beside it, with the same owner and mode. `source` is as in the plan. Free the name. */
char *path_for_unfinished(const char *path, const char *source);

#endif
