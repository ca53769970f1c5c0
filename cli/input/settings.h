/* What the user said about the data file. All zero is the default. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "input/stand_ins.h"
#include "support/options.h"

/* Each enum is in the order of its option's words. MISSING_ALWAYS_ERROR has none. */
enum { MISSING_MARGINALIZE, MISSING_DROP, MISSING_ERROR, MISSING_ALWAYS_ERROR };
enum { TOTALS_AUTO, TOTALS_SKIP, TOTALS_KEEP };
enum { FORMAT_AUTO, FORMAT_FVECS, FORMAT_BVECS, FORMAT_IVECS, FORMAT_ARK, FORMAT_SCP };

typedef struct {
    const char *columns, *weights, *keep;

    const char *array;
    const char *encoding, *separator, *decimal, *header, *na_values;
    size_t memory;
    int missing, format, totals;

    bool keep_groups;       /* not an option: `keep` is --by, whose column is no feature */
    bool keep_keys;         /* nor this: keep an archive's keys in front of those columns */
    bool may_be_blank;      /* nor this: if the file has no values, a later one gives the columns */
    bool keep_empty_rows;   /* nor this: each row gets a result, so bare separators are a row */
    const char *columns_of; /* nor this: what to call the model that names the columns */
} input_settings;

/* All but --weights and --keep, which only some subcommands take. */
option_group input_options(input_settings *settings);

#define HEADER_NONE ((size_t)-1)
#define NO_SEPARATOR '\037' /* ASCII's unit separator, which text does not hold */

/* How a text table is written. A zero is still to be worked out from the file. */
typedef struct {
    char separator;     /* a space stands for any run of spaces and tabs */
    char decimal;       /* '.' or ',' */
    size_t header_line; /* or HEADER_NONE */
    stand_ins missing;
} dialect;

/* Free `missing` whether or not this succeeds. */
bool parse_dialect(const input_settings *settings, dialect *given);

#endif
