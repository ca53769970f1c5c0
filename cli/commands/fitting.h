/* The options of a fit, and its account of itself while it runs and afterwards. */
#ifndef CLI_FITTING_H
#define CLI_FITTING_H

#include "bellmix/fit.h"
#include "support/options.h"

/* In the order of bmx_start. */
#define START_NAMES "kmeans|kmeans++|random-rows|random"

/* Gives `options` the command's defaults. */
option_group fitting_options(bmx_fit_options *options);

/* bmx_fit_with_checkpoint(), with a progress bar, and notes on whatever did not go well. */
bool fit_and_report(const bmx_rows *rows, const bmx_fit_options *options,
                    const bmx_compute *compute, const char *checkpoint, bmx_model **model,
                    bmx_fit_report **report);

#endif
