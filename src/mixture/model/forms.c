#include "mixture/model/forms.h"

#include <strings.h>

#include "backend/backend.h"
#include "bellmix/stats.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"

/* Model files hold these numbers. */
static const bmx_form_entry FORMS[] = {
    [BMX_FULL] = {"full", "VVV", BMX_FULL, NULL},
    [BMX_DIAG] = {"diag", "VVI", BMX_DIAG, NULL},
    [BMX_TIED] = {"tied", "EEE", BMX_TIED, NULL},
    [BMX_SPHERICAL] = {"spherical", "VII", BMX_SPHERICAL, NULL},
    [BMX_EII] = {"EII", "EII", BMX_SPHERICAL, bmx_equal_covariances},
    [BMX_EEI] = {"EEI", "EEI", BMX_DIAG, bmx_equal_covariances},
    [BMX_VEI] = {"VEI", "VEI", BMX_DIAG, bmx_proportional_covariances},
    [BMX_EVI] = {"EVI", "EVI", BMX_DIAG, bmx_equal_volumes},
    [BMX_VEE] = {"VEE", "VEE", BMX_FULL, bmx_proportional_covariances},
    [BMX_EVE] = {"EVE", "EVE", BMX_FULL, bmx_equal_axes_and_volumes},
    [BMX_VVE] = {"VVE", "VVE", BMX_FULL, bmx_equal_axes},
    [BMX_EEV] = {"EEV", "EEV", BMX_FULL, bmx_equal_eigenvalues},
    [BMX_VEV] = {"VEV", "VEV", BMX_FULL, bmx_proportional_eigenvalues},
    [BMX_EVV] = {"EVV", "EVV", BMX_FULL, bmx_equal_volumes},
    [BMX_FACTOR... BMX_FACTOR + BMX_MAX_FACTORS] = {"factor", "VVI", BMX_DIAG, NULL},
};

size_t bmx_form_count(void)
{
    return BMX_FACTOR;
}

const bmx_form_entry *bmx_find_form(bmx_form form)
{
    if (form < bmx_form_count())
        return FORMS + form;
    if (bmx_public_form(form) == BMX_FACTOR && form / BMX_PER_FACTOR <= BMX_MAX_FACTORS)
        return FORMS + BMX_FACTOR + form / BMX_PER_FACTOR;
    bmx_set_error("%d is not a covariance type", (int)form);
    return NULL;
}

const char *bmx_form_name(bmx_form form)
{
    return FORMS[bmx_public_form(form)].name;
}

bmx_status bmx_form_named(const char *name, bmx_form *form)
{
    BMX_REQUIRE(name && form, "name and form");
    for (bmx_form each = 0; each <= BMX_FACTOR; each++) {
        if (strcasecmp(name, FORMS[each].name) == 0 || strcasecmp(name, FORMS[each].code) == 0) {
            *form = each;
            return BMX_OK;
        }
    }
    return bmx_fail(BMX_ERR_ARGUMENT,
                    "\"%.40s\" is not full, diag, tied or spherical, nor one of mclust's 14 "
                    "names, such as VEV, nor factor",
                    name);
}

bmx_form bmx_form_number(const bmx_form_entry *form)
{
    const bmx_form index = (bmx_form)(form - FORMS);
    return index < BMX_FACTOR ? index : BMX_FACTOR + (index - BMX_FACTOR) * BMX_PER_FACTOR;
}

bmx_status bmx_join_factors(bmx_form *form, size_t n_factors, size_t limit)
{
    if (*form > BMX_FACTOR)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a covariance type", (int)*form);
    if (*form != BMX_FACTOR)
        return n_factors ? bmx_fail(BMX_ERR_ARGUMENT, "factors need factor covariance, not %s",
                                    bmx_form_name(*form))
                         : BMX_OK;
    if (n_factors == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "factor covariance needs a number of factors");
    if (n_factors > BMX_MAX_FACTORS)
        return bmx_fail(BMX_ERR_LIMIT, "%zu factors are too many: the limit is %d", n_factors,
                        BMX_MAX_FACTORS);
    if (n_factors >= limit)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "factors must be fewer than columns, and there are %zu "
                        "and %zu",
                        n_factors, limit);
    *form += (bmx_form)n_factors * BMX_PER_FACTOR;
    return BMX_OK;
}

unsigned bmx_layouts_of(unsigned forms)
{
    unsigned layouts = 0;
    for (bmx_form form = 0; form < bmx_form_count(); form++)
        layouts |= (forms >> form & 1) << FORMS[form].layout;
    return layouts;
}

/* How many volumes, shapes or orientations k components have, by that letter of the code. */
static size_t copies(char letter, size_t k)
{
    return letter == 'V' ? k : letter == 'E';
}

static bmx_form_info describe(const bmx_form_entry *form, size_t k, size_t d)
{
    const bmx_form_info layouts[] = {[BMX_FULL] = {.n_axes = 3, .shape = {k, d, d}},
                                     [BMX_DIAG] = {.n_axes = 2, .shape = {k, d, 1}},
                                     [BMX_TIED] = {.n_axes = 2, .shape = {d, d, 1}},
                                     [BMX_SPHERICAL] = {.n_axes = 1, .shape = {k, 1, 1}}};
    bmx_form_info info = layouts[form->layout];
    info.name = form->name;
    info.code = form < FORMS + BMX_FACTOR ? form->code : form->name;
    info.layout = form->layout;
    info.n_parameters = copies(form->code[0], k) + copies(form->code[1], k) * (d - 1) +
                        copies(form->code[2], k) * (d * (d - 1) / 2);
    /* Rotating the factors changes nothing, and no covariance has more than a full one. */
    const size_t q = bmx_min(bmx_n_factors(form), d);
    info.n_parameters += k * bmx_min(q * d - q * (q - 1) / 2, d * (d - 1) / 2);
    return info;
}

bmx_status bmx_form_describe(bmx_form form, size_t k, size_t d, bmx_form_info *info)
{
    const bmx_form_entry *entry = bmx_find_form(form);
    if (!entry)
        return BMX_ERR_ARGUMENT;
    const bmx_form_info ours = describe(entry, k, d);
    return bmx_export(info, &ours, sizeof ours, "bmx_form_info");
}

size_t bmx_count_parameters(const bmx_form_entry *form, size_t k, size_t d, unsigned freeze,
                            const uint8_t *freeze_each)
{
    size_t weights = k, means = k, covariances = k; /* of so many components are free */
    for (size_t j = 0; (freeze || freeze_each) && j < k; j++) {
        const unsigned frozen = freeze | (freeze_each ? freeze_each[j] : 0);
        weights -= (frozen & BMX_FREEZE_WEIGHTS) != 0;
        means -= (frozen & BMX_FREEZE_MEANS) != 0;
        covariances -= (frozen & BMX_FREEZE_COVARIANCES) != 0;
    }
    return (weights ? weights - 1 : 0) + means * d +
           (covariances ? describe(form, covariances, d).n_parameters : 0);
}

size_t bmx_free_parameters(bmx_form form, size_t k, size_t d, unsigned freeze)
{
    const bmx_form_entry *entry = bmx_find_form(form);
    return entry ? bmx_count_parameters(entry, k, d, freeze, NULL) : 0;
}

bmx_status bmx_check_shape(bmx_form form, size_t k, size_t d)
{
    const bmx_form_entry *entry = bmx_find_form(form);
    if (!entry)
        return BMX_ERR_ARGUMENT;
    if (k == 0 || d == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "a model needs at least one %s",
                        k ? "column" : "component");
    if (k > BMX_MAX_COMPONENTS)
        return bmx_fail(BMX_ERR_LIMIT, "%zu components are too many: the limit is %d", k,
                        BMX_MAX_COMPONENTS);
    const size_t limit = bmx_is_matrix(entry->layout) ? BMX_MAX_MATRIX_COLUMNS : BMX_MAX_COLUMNS;
    if (d > limit)
        return bmx_fail(BMX_ERR_LIMIT,
                        "%zu columns are too many for %s covariance: the limit is %zu", d,
                        entry->name, limit);
    return BMX_OK;
}

bmx_status bmx_check_layout(bmx_covariance layout, size_t k, size_t d)
{
    if ((unsigned)layout >= BMX_N_LAYOUTS)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a layout of covariances", (int)layout);
    return bmx_check_shape(layout, k, d);
}
