/* The vector kernels for tensors. This file is compiled once for each instruction set and
 * precision, and BMX_TENSOR_KERNELS names the table that results. */
#include "backend/cpu/tensor/vector/difference.h"
#include "backend/cpu/tensor/vector/softmax.h"

/* Later lines of `from` go first, so what they spill into the next line of `to` is overwritten. */
static void turn(bmx_grid to, bmx_grid from, size_t lines, size_t length)
{
    for (size_t line = bmx_round_up(lines, LANES); line > 0;) {
        line -= LANES;
        for (size_t i = 0; i < length; i += LANES) {
            vec block[LANES];
            UNROLL
            for (size_t r = 0; r < LANES; r++)
                block[r] = v_load(line_of(from, line + r) + i);
            v_transpose(block);
            UNROLL
            for (size_t c = 0; c < LANES; c++)
                v_store(line_of(to, i + c) + line, block[c]);
        }
    }
}

#if BMX_BITS == 32
INLINE void convert_vector(bmx_dtype dtype, bool loads, char *to, const char *from)
{
    if (loads)
        i_store(to, (ivec)load_small(dtype, from));
    else
        store_small(dtype, to, (fvec)i_load(from));
}

INLINE void convert(bmx_dtype dtype, bool loads, bmx_grid to, bmx_grid from, size_t lines,
                    size_t length)
{
    const size_t to_size = loads ? 4 : 2, from_size = loads ? 2 : 4;
    for (size_t line = 0; line < lines; line++) {
        char *out = bmx_grid_line(to, line, to_size);
        const char *in = bmx_grid_line(from, line, from_size);
        if (length < LANES) {
            char padded[2][sizeof(vec)] = {{0}};
            memcpy(padded[0], in, length * from_size);
            convert_vector(dtype, loads, padded[1], padded[0]);
            memcpy(out, padded[1], length * to_size);
            continue;
        }
        const size_t last = length - LANES;
        _Pragma("GCC unroll 4") for (size_t i = 0; i < last; i += LANES)
            convert_vector(dtype, loads, out + i * to_size, in + i * from_size);
        convert_vector(dtype, loads, out + last * to_size, in + last * from_size);
    }
}

static void to_float32(bmx_dtype dtype, bmx_grid to, bmx_grid from, size_t lines, size_t length)
{
    if (dtype == BMX_FLOAT16)
        convert(BMX_FLOAT16, true, to, from, lines, length);
    else
        convert(BMX_BFLOAT16, true, to, from, lines, length);
}

static void from_float32(bmx_dtype dtype, bmx_grid to, bmx_grid from, size_t lines, size_t length)
{
    if (dtype == BMX_FLOAT16)
        convert(BMX_FLOAT16, false, to, from, lines, length);
    else
        convert(BMX_BFLOAT16, false, to, from, lines, length);
}
#endif

const bmx_tensor_kernels BMX_TENSOR_KERNELS = {.softmax = softmax,
                                               .turn = turn,
                                               .to_float32 = BY_PRECISION(to_float32, NULL),
                                               .from_float32 = BY_PRECISION(from_float32, NULL),
                                               .difference = difference};
