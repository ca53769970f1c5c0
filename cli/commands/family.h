/* The options of fit and select that go beyond plain Gaussians. */
#ifndef CLI_FAMILY_H
#define CLI_FAMILY_H

#include "bellmix/fit.h"
#include "support/options.h"

typedef struct {
    bool noise, student;
    double df; /* NAN until given; once settled, as in bmx_fit_options */
    size_t n_factors;
} family_settings;

option_group family_options(family_settings *settings);

/* Fills in what the options imply, and what a starting model does, unless that is null. `forms` has
 * a bit for each that --covariance names. False if the result cannot be saved under the name
 * `output`. */
bool settle_family(const command *self, family_settings *settings, unsigned forms,
                   const bmx_parameters *init, const char *output);

#endif
