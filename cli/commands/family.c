#include "commands/family.h"

#include <math.h>

#include "bellmix/model_file.h"
#include "support/message.h"

option_group family_options(family_settings *settings)
{
    static const option_spec specs[] = {
        {"noise", NULL, 0, OPTION_FLAG, offsetof(family_settings, noise),
         "add a constant density, for outliers and clutter"},
        {"student", NULL, 0, OPTION_FLAG, offsetof(family_settings, student),
         "fit Student's t, for clusters with heavy tails"},
        {"df", "X|auto", 0, OPTION_DF, offsetof(family_settings, df),
         "its degrees of freedom (default: auto, estimated)"},
        {"factors", "Q", 0, OPTION_POSITIVE, offsetof(family_settings, n_factors),
         "fit factor covariance: a diagonal plus rank Q"},
        {0},
    };
    *settings = (family_settings){.df = NAN};
    return (option_group){"Beyond plain Gaussians", specs, settings};
}

bool settle_family(const command *self, family_settings *s, unsigned forms,
                   const bmx_parameters *init, const char *output)
{
    s->noise |= init && init->noise_box;
    if (!s->n_factors && init)
        s->n_factors = init->n_factors;
    if (!s->n_factors && forms & 1U << BMX_FACTOR)
        usage_error(self, "factor covariance needs --factors Q, such as --factors 2");
    if (isnan(s->df) && init && init->df)
        s->df = init->fixed_df ? init->df[0] : BMX_DF_AUTO;
    else if (isnan(s->df))
        s->df = s->student ? BMX_DF_AUTO : 0;
    const bmx_model_format format = bmx_model_format_for(output);
    if ((s->noise || s->df != 0 || s->n_factors) && format != BMX_MODEL_BMX &&
        format != BMX_MODEL_JSON)
        return fail("the name %s asks for a format that holds only plain Gaussians; end it with "
                    ".bmx or .json",
                    output);
    return true;
}
