/* The subcommands. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "input/table/settings.h"
#include "support/options.h"

extern const command fit_command, select_command, lrt_command, bootstrap_command, score_command,
    predict_command, sample_command, impute_command, regress_command, marginal_command,
    condition_command, show_command, summary_command, plot_command, convert_command, adapt_command,
    fisher_command, gselect_command, pwl_command, devices_command;

/* parse_arguments() for a group of options, and then those of reading data and of where to run. */
char **parse_with_data(const command *self, option_group own, input_settings *input,
                       bmx_compute *compute, int argc, char **argv);

/* The model lasts until the next call. Null after a message. */
const bmx_model *load_model(const char *path);

/* For a subcommand that only prints: checks its files, then load_model(). `data` may be null. */
const bmx_model *load_checked(const char *path, char **data, const input_settings *input);

#endif
