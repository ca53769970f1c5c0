/* A subcommand's arguments, parsed and explained from one table. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum { EXIT_USAGE = 2 };

typedef enum {
    OPTION_FLAG,      /* bool */
    OPTION_TEXT,      /* const char * */
    OPTION_LIST,      /* the same, with commas between items */
    OPTION_WHOLE,     /* size_t */
    OPTION_POSITIVE,  /* size_t, at least 1 */
    OPTION_SIZE,      /* size_t, at least 1: bytes, as in 500M or 1.5GB */
    OPTION_REAL,      /* double, finite and not negative */
    OPTION_REG_COVAR, /* the same, or "auto" for BMX_REG_AUTO */
    OPTION_TOL,       /* the same, with BMX_TOL_AUTO */
    OPTION_DF,        /* double: finite and positive, or "auto" for BMX_DF_AUTO */
    OPTION_MAX_ITER,  /* size_t, or "auto" for BMX_MAX_ITER_AUTO */
    OPTION_CHOICE,    /* int: the word's place in `value`, which is "a|b|c" */
    OPTION_CHOICES,   /* unsigned: a bit for each word given of `value`, which is "a,b,c" */
    OPTION_FORM,      /* int: a bmx_form */
    OPTION_FORMS,     /* unsigned: a bit for each of several, or of all */
    OPTION_REFUSED    /* none: users may expect it, and `help` says why it is not there */
} option_kind;

typedef struct {
    const char *name;  /* null ends a table */
    const char *value; /* what the help calls the value */
    char letter;       /* of the short form, or 0 */
    option_kind kind;
    size_t offset; /* of the value in the group's struct, which holds the defaults */
    const char *help;
} option_spec;

typedef struct {
    const char *title; /* null ends a list of groups */
    const option_spec *options;
    void *values;
} option_group;

typedef struct command {
    const char *name;
    const char *summary;
    const char *operands; /* such as "MODEL DATA" */
    size_t n_operands;
    bool more_operands; /* the last may be repeated */
    const char *description;
    const char *examples;
    bool (*run)(const struct command *self, int argc, char **argv);
} command;

/* Fills the groups' structs and returns the operands, ending with null. An option hides those of
 * its name in later groups. Exits after --help or a mistake. */
char **parse_arguments(const command *self, const option_group *groups, int argc, char **argv);

/* Reports a mistake in the arguments, and exits. */
_Noreturn void usage_error(const command *self, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
