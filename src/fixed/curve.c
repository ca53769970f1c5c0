#include "fixed/curve.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "core/threads.h"
#include "fixed/function.h"
#include "fixed/table.h"

/* The least input whose argument is at least `bound`. It may lie a little outside int32. */
static int64_t first_input(double bound, double scale)
{
    int64_t x = (int64_t)fmin(fmax(ceil(bound * scale), INT32_MIN - 2.0), INT32_MAX + 3.0);
    if ((double)(x - 1) / scale >= bound)
        x--;
    else if ((double)x / scale < bound)
        x++;
    return x;
}

static bmx_status find_inputs(bmx_curve *curve)
{
    const bmx_pwl_target *target = &curve->target;
    const double low = target->domain[0], high = target->domain[1], scale = target->scale_in;
    if (!(low <= high))
        return bmx_fail(BMX_ERR_ARGUMENT, "the domain must run from low to high, not from %g to %g",
                        low, high);
    if (target->function == BMX_FUNCTION_EXP && isinf(low) && isinf(high))
        return bmx_fail(BMX_ERR_ARGUMENT, "exp needs a domain, such as -10 to 2");
    if (target->function == BMX_FUNCTION_LOG && !(low > 0))
        return bmx_fail(BMX_ERR_ARGUMENT, "log needs a domain above 0, such as 0.01 to 100");
    const int64_t first = first_input(low, scale), last = -first_input(-high, scale);
    curve->first = first < INT32_MIN ? INT32_MIN : first;
    curve->last = last > INT32_MAX ? INT32_MAX : last;
    if (curve->first > curve->last)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "at input scale %g, no int32 lies in the domain from %g to %g", scale, low,
                        high);
    return BMX_OK;
}

bmx_status bmx_curve_open(bmx_curve *curve, const bmx_pwl_target *target,
                          const bmx_compute *compute)
{
    *curve = (bmx_curve){0};
    BMX_TRY(bmx_import_target(&curve->target, target));
    BMX_TRY(bmx_import(&curve->compute, sizeof curve->compute, compute, "bmx_compute"));
    BMX_TRY(bmx_check_scales(curve->target.scale_in, curve->target.scale_out));
    BMX_TRY(find_inputs(curve));
    curve->target.monotone |= !curve->target.custom;
    const size_t room = BMX_CURVE_BATCH + 1;
    curve->arguments = bmx_alloc(3 * room, sizeof(double));
    if (!curve->arguments)
        return bmx_fail_memory("the function's values");
    curve->inputs = curve->arguments + room;
    curve->values = curve->inputs + room;
    return BMX_OK;
}

void bmx_curve_close(bmx_curve *curve)
{
    free(curve->arguments);
}

static bool is_made_of_lines(bmx_function function)
{
    return function == BMX_FUNCTION_RELU || function == BMX_FUNCTION_LEAKY_RELU ||
           function == BMX_FUNCTION_IDENTITY || function == BMX_FUNCTION_CLIP;
}

bmx_status bmx_curve_evaluate(bmx_curve *curve, size_t count)
{
    bmx_pwl_target target = curve->target;
    const double *inputs = curve->inputs;
    double *arguments = curve->arguments, *values = curve->values;
    double scale_in = target.scale_in, scale_out = target.scale_out;
    /* These scale with their argument. Taking both scales at once keeps equal ones exact. */
    if (is_made_of_lines(target.function)) {
        target.clip[0] *= scale_out;
        target.clip[1] *= scale_out;
        scale_in /= scale_out;
        scale_out = 1;
    }
    for (size_t i = 0; i < count; i++)
        arguments[i] = inputs[i] / scale_in;
    BMX_TRY(bmx_call_function(&target, arguments, count, values));

    double total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < count; i++) {
        const double scaled = values[i] * scale_out;
        const double raised = scaled < INT16_MIN ? INT16_MIN : scaled;
        values[i] = raised > INT16_MAX ? INT16_MAX : raised;
        total += values[i];
    }
    for (size_t i = 0; isnan(total) && i < count; i++)
        if (isnan(values[i]))
            return bmx_fail(BMX_ERR_DATA,
                            "the function is NaN at %.10g (input %.0f); give a domain without it",
                            arguments[i], inputs[i]);
    return bmx_pulse(&curve->compute, &curve->last_pulse);
}
