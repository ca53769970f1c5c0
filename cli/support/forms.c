#include "support/forms.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "support/memory.h"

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

const char *form_names(const char *words)
{
    static char names[32 * (MAX_FORMS + 1)];
    char *end = names + sprintf(names, "%.30s", words);
    for (bmx_form form = 0; form <= BMX_FACTOR; form++) {
        const bmx_form_info info = form_info(form, 1, 1);
        end += sprintf(end, "%s%.20s", form ? ", " : "", info.name);
        if (strcmp(info.name, info.code) != 0)
            end += sprintf(end, " (%.3s)", info.code);
    }
    return names;
}

bool parse_forms(const char *list, unsigned *set)
{
    for (;; list++) {
        list += strspn(list, " ");
        const size_t size = strcspn(list, ",");
        OWNED char *name = format_text("%.*s", (int)size, list);
        bmx_form form = 0;
        if (strcasecmp(name, "all") == 0)
            *set |= (1U << bmx_form_count()) - 1;
        else if (bmx_form_named(name, &form) == BMX_OK)
            *set |= 1U << form;
        else
            return false;
        list += size;
        if (!*list)
            return true;
    }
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
