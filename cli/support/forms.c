#include "support/forms.h"

#include <stdio.h>

bmx_form_info form_info(bmx_form form, size_t k, size_t d)
{
    bmx_form_info info = {.size = sizeof info};
    bmx_form_describe(form, k, d, &info);
    return info;
}

const char *covariance_name(bmx_form form)
{
    return form_info(form, 1, 1).name;
}

bool has_matrices(bmx_form form)
{
    const bmx_covariance layout = form_info(form, 1, 1).layout;
    return layout == BMX_FULL || layout == BMX_TIED;
}

const char *form_names(char separator)
{
    static char names[32 * MAX_FORMS];
    char *end = names;
    for (bmx_form form = 0; form < bmx_form_count(); form++)
        end += sprintf(end, "%c%.30s", separator, covariance_name(form));
    return names + 1;
}

size_t sort_forms(unsigned set, bmx_form sorted[MAX_FORMS])
{
    enum { K = 3, D = 100 }; /* with d far above k, any matrix outweighs every diagonal */
    size_t count = 0;
    for (; set; set &= set - 1) {
        const bmx_form form = (bmx_form)__builtin_ctz(set);
        const size_t n_parameters = form_info(form, K, D).n_parameters;
        size_t at = count++;
        for (; at > 0 && form_info(sorted[at - 1], K, D).n_parameters > n_parameters; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = form;
    }
    return count;
}
