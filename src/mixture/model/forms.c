#include "mixture/model/forms.h"

#include "backend/backend.h"
#include "bellmix/stats.h"
#include "core/error.h"
#include "core/sized.h"

/* A form's number is its place here. */
static const bmx_form_entry FORMS[] = {
    {.name = "full", .layout = BMX_FULL},
    {.name = "diag", .layout = BMX_DIAG},
    {.name = "tied", .layout = BMX_TIED},
    {.name = "spherical", .layout = BMX_SPHERICAL},
};

size_t bmx_form_count(void)
{
    return sizeof FORMS / sizeof *FORMS;
}

const bmx_form_entry *bmx_find_form(bmx_form form)
{
    if (form < bmx_form_count())
        return FORMS + form;
    bmx_set_error("%d is not a covariance type", (int)form);
    return NULL;
}

const char *bmx_form_name(bmx_form form)
{
    return FORMS[form].name;
}

unsigned bmx_layouts_of(unsigned forms)
{
    unsigned layouts = 0;
    for (bmx_form form = 0; form < bmx_form_count(); form++)
        layouts |= (forms >> form & 1) << FORMS[form].layout;
    return layouts;
}

static bmx_form_info describe(const bmx_form_entry *form, size_t k, size_t d)
{
    const size_t triangle = d * (d + 1) / 2;
    const bmx_form_info layouts[] = {
        [BMX_FULL] = {.n_axes = 3, .shape = {k, d, d}, .n_parameters = k * triangle},
        [BMX_DIAG] = {.n_axes = 2, .shape = {k, d, 1}, .n_parameters = k * d},
        [BMX_TIED] = {.n_axes = 2, .shape = {d, d, 1}, .n_parameters = triangle},
        [BMX_SPHERICAL] = {.n_axes = 1, .shape = {k, 1, 1}, .n_parameters = k}};
    bmx_form_info info = layouts[form->layout];
    info.name = form->name;
    info.layout = form->layout;
    if (form->n_parameters)
        info.n_parameters = form->n_parameters(k, d);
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

size_t bmx_count_parameters(const bmx_form_entry *form, size_t k, size_t d, unsigned freeze)
{
    return (freeze & BMX_FREEZE_WEIGHTS ? 0 : k - 1) + (freeze & BMX_FREEZE_MEANS ? 0 : k * d) +
           (freeze & BMX_FREEZE_COVARIANCES ? 0 : describe(form, k, d).n_parameters);
}

size_t bmx_free_parameters(bmx_form form, size_t k, size_t d, unsigned freeze)
{
    const bmx_form_entry *entry = bmx_find_form(form);
    return entry && k ? bmx_count_parameters(entry, k, d, freeze) : 0;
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
