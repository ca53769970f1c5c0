/* The options of a fit, and its account of itself while it runs and afterwards. */
#ifndef CLI_FITTING_H
#define CLI_FITTING_H

#include "bellmix/fit.h"
#include "support/options.h"

/* The options that fit and select share, as members of `type`, with two defaults for the help. The
 * starts are in the order of bmx_start. */
// clang-format off
#define FIT_OPTIONS(type, default_tol, default_max_iter)                                     \
    {"start", "kmeans|kmeans++|random-rows|random", 0, OPTION_CHOICE, offsetof(type, start), \
     "how to pick the first means (default: kmeans)"},                                       \
    {"seed", "N", 0, OPTION_WHOLE, offsetof(type, seed),                                     \
     "the same seed gives the same result (default: 0)"},                                    \
    {"restarts", "N", 0, OPTION_POSITIVE, offsetof(type, restarts),                          \
     "try N times as many starts (default: 1)"},                                             \
    {"tol", "X|auto", 0, OPTION_TOL, offsetof(type, tol),                                        \
     "stop if mean log density rises < X (default: " default_tol ")"},                       \
    {"max-iter", "N|auto", 0, OPTION_MAX_ITER, offsetof(type, max_iter),                             \
     "or after N iterations (default: " default_max_iter ")"},                               \
    {"reg-covar", "X|auto", 0, OPTION_REG_COVAR, offsetof(type, reg_covar),               \
     "add X to each variance (default: auto, a floor)"}
// clang-format on

/* Gives `options` the command's defaults. */
option_group fitting_options(bmx_fit_options *options);

/* The options with the command's own limit on plain EM's iterations, unless they have a number. */
bmx_fit_options with_command_limits(const bmx_fit_options *options);

/* Has a progress bar with these words follow a call that says how much is done. */
void show_work(bmx_compute *compute, const char *words);

/* bmx_fit_with_checkpoint(), with a progress bar, and notes on whatever did not go well. */
bool fit_and_report(const bmx_rows *rows, const bmx_fit_options *options,
                    const bmx_compute *compute, const char *checkpoint, bmx_model **model,
                    bmx_fit_report **report);

#endif
