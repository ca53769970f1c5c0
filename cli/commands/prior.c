#include "commands/prior.h"

static const double NOT_GIVEN = -1;

/* All but the first are numbers. */
static const option_spec specs[] = {
    {"weight-prior", "dirichlet-process|dirichlet-distribution", 0, OPTION_CHOICE,
     offsetof(prior_settings, weight_prior), "fit with this prior, which empties spare components"},
    {"weight-concentration", "X", 0, OPTION_REAL,
     offsetof(prior_settings, prior.weight_concentration), "less empties more (default: 1/K)"},
    {"mean-precision", "X", 0, OPTION_REAL, offsetof(prior_settings, prior.mean_precision),
     "rows that the data's mean counts for (default: 1)"},
    {"degrees-of-freedom", "X", 0, OPTION_REAL, offsetof(prior_settings, prior.degrees_of_freedom),
     "of the covariances (default: the number of columns)"},
    {0},
};

static double *number_of(prior_settings *settings, const option_spec *spec)
{
    return (double *)((char *)settings + spec->offset);
}

option_group prior_options(prior_settings *settings)
{
    *settings = (prior_settings){.weight_prior = -1, .prior.size = sizeof settings->prior};
    for (const option_spec *spec = specs + 1; spec->name; spec++)
        *number_of(settings, spec) = NOT_GIVEN;
    return (option_group){"Variational Bayes", specs, settings};
}

const bmx_prior *chosen_prior(const command *self, prior_settings *settings)
{
    for (const option_spec *spec = specs + 1; spec->name; spec++) {
        double *number = number_of(settings, spec);
        if (*number == NOT_GIVEN)
            *number = 0; /* the library's default */
        else if (settings->weight_prior < 0)
            usage_error(self, "--%s needs --weight-prior", spec->name);
        else if (*number == 0)
            usage_error(self, "--%s must be more than 0", spec->name);
    }
    if (settings->weight_prior < 0)
        return NULL;
    settings->prior.weight_prior = (bmx_weight_prior)settings->weight_prior;
    return &settings->prior;
}
