#include "formats/elements.h"

#include <string.h>

#include "core/memory.h"
#include "core/scalars.h"

static const bool host_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

bool bmx_element_type_known(bmx_element_type type)
{
    const bool word = type.size == 2 || type.size == 4 || type.size == 8;
    switch (type.kind) {
    case 'f':
        return word || type.size == sizeof(long double);
    case 'i':
    case 'u':
        return word || type.size == 1;
    default:
        return type.kind == 'b' && type.size == 1;
    }
}

bmx_dtype bmx_element_dtype(bmx_element_type type)
{
    if (type.kind == 'f')
        return type.size <= 4 ? BMX_FLOAT32 : BMX_FLOAT64;
    return type.kind != 'i' && type.size == 1 ? BMX_UINT8 : BMX_FLOAT64;
}

bool bmx_element_is_native(bmx_element_type type)
{
    if (type.kind == 'f')
        return (type.size == 4 || type.size == 8) && type.big_endian == host_big_endian;
    return type.kind == 'u' && type.size == 1;
}

uint64_t bmx_unpack_unsigned(const unsigned char *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static double unpack_float(bmx_element_type type, const unsigned char *bytes)
{
    union {
        unsigned char bytes[sizeof(long double)];
        uint16_t float16;
        float float32;
        double float64;
        long double extended; /* the host's own kind, as NumPy takes it */
    } value = {{0}};
    for (size_t i = 0; i < type.size; i++)
        value.bytes[i] = bytes[type.big_endian == host_big_endian ? i : type.size - 1 - i];
    if (type.size == 2)
        return bmx_load_scalar(BMX_FLOAT16, &value.float16);
    return type.size == 4 ? value.float32 : type.size == 8 ? value.float64 : (double)value.extended;
}

static double unpack(bmx_element_type type, const unsigned char *bytes)
{
    if (type.kind == 'f')
        return unpack_float(type, bytes);
    const uint64_t bits = bmx_unpack_unsigned(bytes, type.size, type.big_endian);
    if (type.kind != 'i')
        return type.kind == 'b' ? bits != 0 : (double)bits;
    const uint64_t sign = (uint64_t)1 << (8 * type.size - 1) % 64;
    return (double)(int64_t)((bits ^ sign) - sign);
}

void bmx_unpack_elements(bmx_element_type type, const unsigned char *bytes, size_t step,
                         size_t count, void *out)
{
    const bmx_dtype dtype = bmx_element_dtype(type);
    if (bmx_element_is_native(type) && step == type.size) {
        memcpy(out, bytes, count * type.size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const double value = unpack(type, bytes + i * step);
        if (dtype == BMX_UINT8)
            ((uint8_t *)out)[i] = (uint8_t)value;
        else
            bmx_set_element(out, dtype, i, value);
    }
}
