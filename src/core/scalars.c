#include "core/scalars.h"

#include <math.h>

enum { SIGN = 0x8000 };

/* A 16-bit float's bits of fraction, and the exponent of its smallest normal number. */
typedef struct {
    int fraction, least;
} format;

static format format_of(bmx_dtype dtype)
{
    return dtype == BMX_FLOAT16 ? (format){10, -14} : (format){7, -126};
}

static int infinity_of(format f)
{
    return SIGN - (1 << f.fraction);
}

static double decode(format f, int bits)
{
    const int rest = bits & ~SIGN, steps = rest >> f.fraction ? (rest >> f.fraction) - 1 : 0;
    const double size = rest > infinity_of(f) ? NAN
                        : rest == infinity_of(f)
                            ? INFINITY
                            : ldexp(rest - (steps << f.fraction), steps + f.least - f.fraction);
    return bits & SIGN ? -size : size;
}

static uint16_t encode(format f, double value)
{
    if (isnan(value))
        return SIGN - 1;
    const double size = fmin(fabs(value), ldexp(1, 2 - f.least));
    const int exponent = ilogb(fmax(size, ldexp(1, f.least)));
    const int units = (int)nearbyint(ldexp(size, f.fraction - exponent));
    return (uint16_t)((signbit(value) ? SIGN : 0) | (((exponent - f.least) << f.fraction) + units));
}

double bmx_load_scalar(bmx_dtype dtype, const void *from)
{
    switch (dtype) {
    case BMX_FLOAT64:
        return *(const double *)from;
    case BMX_FLOAT32:
        return *(const float *)from;
    case BMX_INT8:
        return *(const int8_t *)from;
    case BMX_UINT8:
        return *(const uint8_t *)from;
    case BMX_INT16:
        return *(const int16_t *)from;
    case BMX_UINT16:
        return *(const uint16_t *)from;
    case BMX_INT32:
        return *(const int32_t *)from;
    case BMX_UINT32:
        return *(const uint32_t *)from;
    default:
        return decode(format_of(dtype), *(const uint16_t *)from);
    }
}

static double whole(double value, double least, double most)
{
    return fmin(fmax(nearbyint(value), least), most);
}

void bmx_store_scalar(bmx_dtype dtype, void *to, double value)
{
    switch (dtype) {
    case BMX_FLOAT64:
        *(double *)to = value;
        break;
    case BMX_FLOAT32:
        *(float *)to = (float)value;
        break;
    case BMX_INT8:
        *(int8_t *)to = (int8_t)whole(value, INT8_MIN, INT8_MAX);
        break;
    case BMX_UINT8:
        *(uint8_t *)to = (uint8_t)whole(value, 0, UINT8_MAX);
        break;
    case BMX_INT16:
        *(int16_t *)to = (int16_t)whole(value, INT16_MIN, INT16_MAX);
        break;
    case BMX_UINT16:
        *(uint16_t *)to = (uint16_t)whole(value, 0, UINT16_MAX);
        break;
    case BMX_INT32:
        *(int32_t *)to = (int32_t)whole(value, INT32_MIN, INT32_MAX);
        break;
    case BMX_UINT32:
        *(uint32_t *)to = (uint32_t)whole(value, 0, UINT32_MAX);
        break;
    default:
        *(uint16_t *)to = encode(format_of(dtype), value);
    }
}
