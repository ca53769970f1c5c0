/* What score and predict share: they stream files, and print a line for each of their rows. */
#ifndef CLI_PER_ROW_H
#define CLI_PER_ROW_H

#include "support/options.h"

typedef enum { PER_ROW_LOG_DENSITY, PER_ROW_COMPONENT } per_row_result;

/* Runs a subcommand whose operands are MODEL and any number of DATA. */
bool run_per_row(const command *self, per_row_result result, int argc, char **argv);

#endif
