/* The subcommands. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "support/options.h"

extern const command fit_command, select_command, score_command, predict_command, sample_command,
    impute_command, regress_command, marginal_command, condition_command, show_command,
    plot_command, convert_command, adapt_command, fisher_command, gselect_command, pwl_command,
    devices_command;

#endif
