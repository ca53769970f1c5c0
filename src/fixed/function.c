#include "fixed/function.h"

#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "fixed/apply.h"

static const bmx_pwl_target DEFAULTS = {.size = sizeof DEFAULTS,
                                        .scale_in = 2048,
                                        .scale_out = 2048,
                                        .domain = {-INFINITY, INFINITY},
                                        .negative_slope = 0.01,
                                        .clip = {-50, 50}};

void bmx_pwl_target_init(bmx_pwl_target *target, size_t size)
{
    bmx_fill_defaults(target, size, &DEFAULTS, sizeof DEFAULTS);
}

bmx_status bmx_import_target(bmx_pwl_target *ours, const bmx_pwl_target *theirs)
{
    BMX_REQUIRE(theirs, "target");
    *ours = DEFAULTS;
    BMX_TRY(bmx_import(ours, sizeof *ours, theirs, "bmx_pwl_target"));
    const bmx_function function = ours->function;
    if ((unsigned)function > BMX_FUNCTION_CUSTOM)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_function", (int)function);
    if ((function == BMX_FUNCTION_CUSTOM) != (ours->custom != NULL))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "custom must be set for BMX_FUNCTION_CUSTOM, and only then");
    if (function == BMX_FUNCTION_LEAKY_RELU &&
        !(ours->negative_slope >= 0 && isfinite(ours->negative_slope)))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "leaky ReLU's slope must be finite and at least 0, not %g",
                        ours->negative_slope);
    if (function == BMX_FUNCTION_CLIP && !(ours->clip[0] <= ours->clip[1]))
        return bmx_fail(BMX_ERR_ARGUMENT, "the clip must run from low to high, not from %g to %g",
                        ours->clip[0], ours->clip[1]);
    return BMX_OK;
}

/* NaN gives NaN. */
static double built_in(const bmx_pwl_target *target, double x)
{
    switch (target->function) {
    case BMX_FUNCTION_SIGMOID:
        return 1 / (1 + exp(-x));
    case BMX_FUNCTION_TANH:
        return tanh(x);
    case BMX_FUNCTION_RELU:
        return x < 0 ? 0 : x;
    case BMX_FUNCTION_LEAKY_RELU:
        return x < 0 ? (target->negative_slope > 0 ? target->negative_slope * x : 0) : x;
    case BMX_FUNCTION_CLIP:
        return x < target->clip[0] ? target->clip[0] : x > target->clip[1] ? target->clip[1] : x;
    case BMX_FUNCTION_EXP:
        return exp(x);
    case BMX_FUNCTION_LOG:
        return log(x);
    case BMX_FUNCTION_SOFTPLUS:
        return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
    default:
        return x;
    }
}

bmx_status bmx_call_function(const bmx_pwl_target *target, const double *x, size_t n, double *y)
{
    if (target->custom)
        return target->custom(&(bmx_function_batch){n, x, y}, target->context)
                   ? bmx_fail(BMX_ERR_CANCELLED, "cancelled by the function")
                   : BMX_OK;
    for (size_t i = 0; i < n; i++)
        y[i] = built_in(target, x[i]);
    return BMX_OK;
}

bmx_status bmx_pwl_reference(const bmx_pwl_target *target, const float *x, const bmx_region *region,
                             float *y)
{
    BMX_DEFAULT_MODES;
    enum { BLOCK = 1024 };
    bmx_pwl_target ours;
    bmx_cells cells;
    BMX_TRY(bmx_import_target(&ours, target));
    BMX_TRY(bmx_region_cells(region, x, y, &cells));
    for (size_t row = 0; row < cells.n_rows; row++)
        for (size_t done = 0; done < cells.n_columns; done += BLOCK) {
            const size_t at = cells.offset + row * cells.stride + done;
            const size_t count = bmx_min(BLOCK, cells.n_columns - done);
            double arguments[BLOCK], values[BLOCK];
            for (size_t i = 0; i < count; i++)
                arguments[i] = x[at + i];
            BMX_TRY(bmx_call_function(&ours, arguments, count, values));
            for (size_t i = 0; i < count; i++)
                y[at + i] = (float)values[i];
        }
    return BMX_OK;
}
