/* What the user said about the data file. All zero is the default. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "support/options.h"

/* Each enum is in the order of its option's words. MISSING_ALWAYS_ERROR has none. */
enum { MISSING_MARGINALIZE, MISSING_DROP, MISSING_ERROR, MISSING_ALWAYS_ERROR };
enum { TOTALS_AUTO, TOTALS_SKIP, TOTALS_KEEP };
enum { QUOTE_AUTO, QUOTE_DOUBLE, QUOTE_NONE };
enum { NULLS_ERROR, NULLS_KEEP };
enum { FORMAT_AUTO, FORMAT_FVECS, FORMAT_BVECS, FORMAT_IVECS, FORMAT_ARK, FORMAT_SCP };

typedef struct {
    const char *columns, *exclude, *weights, *keep;
    const char *errors, *error_covariances;

    const char *array;
    const char *encoding, *separator, *decimal, *header, *skip, *na_values;
    size_t memory;
    int missing, format, totals, quote, nulls;

    /* The rest are set by the subcommand, not by options. */
    bool keep_keys;               /* keep an archive's keys in front of the `keep` columns */
    bool keeps_groups;            /* a dataset's `keep` column has groups, not known classes */
    bool has_later_files;         /* one of those gives the columns, if this has no values */
    bool per_row;                 /* each row gets a result, so bare separators are a row */
    bool verbatim;                /* see table.h */
    const char *group_option;     /* such as --by, if that gave `keep`, which is not modelled */
    const bool *first_has_header; /* if an earlier file was read: whether that had one */
    const char *columns_of;       /* what messages call the model that names the columns */
} input_settings;

/* For a subcommand whose settings, of that type, have these as `input`. */
// clang-format off
#define ERROR_OPTIONS(type)                                                            \
    {"errors", "COLUMNS", 0, OPTION_LIST, offsetof(type, input.errors),                \
     "the standard errors of the modelled columns, in order"},                         \
    {"error-covariances", "COLUMNS", 0, OPTION_LIST, offsetof(type, input.error_covariances), \
     "or their matrix's lower triangle, row by row"}
// clang-format on

/* All but those, --weights and --keep, which only some subcommands take. */
option_group input_options(input_settings *settings);

#endif
