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
INLINE void convert_vector(bmx_dtype dtype, bool widening, char *to, const char *from)
{
    if (widening)
        i_store(to, (ivec)load_small(dtype, from));
    else
        store_small(dtype, to, (fvec)i_load(from));
}

INLINE void convert(bmx_dtype dtype, bool widening, bmx_grid to, bmx_grid from, size_t lines,
                    size_t length)
{
    const size_t to_size = widening ? 4 : 2, from_size = widening ? 2 : 4;
    for (size_t line = 0; line < lines; line++) {
        char *out = bmx_grid_line(to, line, to_size);
        const char *in = bmx_grid_line(from, line, from_size);
        if (length < LANES) {
            char padded[2][sizeof(vec)] = {{0}};
            memcpy(padded[0], in, length * from_size);
            convert_vector(dtype, widening, padded[1], padded[0]);
            memcpy(out, padded[1], length * to_size);
            continue;
        }
        const size_t last = length - LANES;
        _Pragma("GCC unroll 4") for (size_t i = 0; i < last; i += LANES)
            convert_vector(dtype, widening, out + i * to_size, in + i * from_size);
        convert_vector(dtype, widening, out + last * to_size, in + last * from_size);
    }
}

static void widen(bmx_dtype dtype, bmx_grid to, bmx_grid from, size_t lines, size_t length)
{
    if (dtype == BMX_FLOAT16)
        convert(BMX_FLOAT16, true, to, from, lines, length);
    else
        convert(BMX_BFLOAT16, true, to, from, lines, length);
}

static void narrow(bmx_dtype dtype, bmx_grid to, bmx_grid from, size_t lines, size_t length)
{
    if (dtype == BMX_FLOAT16)
        convert(BMX_FLOAT16, false, to, from, lines, length);
    else
        convert(BMX_BFLOAT16, false, to, from, lines, length);
}
#endif

const bmx_tensor_kernels BMX_TENSOR_KERNELS = {.softmax = softmax,
                                               .turn = turn,
                                               .widen = BY_PRECISION(widen, NULL),
                                               .narrow = BY_PRECISION(narrow, NULL),
                                               .difference = difference};
