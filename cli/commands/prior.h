/* The options that make a fit Bayesian. */
#ifndef CLI_PRIOR_H
#define CLI_PRIOR_H

#include "bellmix/bayes.h"
#include "support/options.h"

typedef struct {
    int weight_prior; /* -1 until given */
    bmx_prior prior;
} prior_settings;

option_group prior_options(prior_settings *settings);

/* After parsing: the prior, or null if none was asked for. Exits after a mistake. */
const bmx_prior *chosen_prior(const command *self, prior_settings *settings);

#endif
