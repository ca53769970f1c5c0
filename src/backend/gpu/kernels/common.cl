/* What the kernels share. They are written in the common part of OpenCL C 1.2 and CUDA, over the
 * macros of opencl/dialect.cl or cuda/dialect.cuh, which also define `real` and `real4`.
 *
 * No sum depends on the order in which threads or blocks run, so results repeat bit for bit. */

/* Every kernel takes these, and helpers pass them on. */
#define CONTEXT const bmx_task t, GLOBAL char *work, GLOBAL const char *rows
#define ARGUMENTS CONTEXT, GLOBAL const precise *weights, GLOBAL char *out
#define PASS t, work, rows

#define CACHE_LINE 128     /* bytes */
#define IN_FLIGHT_TERMS 16 /* of a long sum, that are read before any is added */

#define LANE (THREAD % 32)
#define WARP (THREAD / 32)

/* An array of the work buffer; the score of the `row` in scope; four adjacent, aligned values. */
#define AREA(type, name) ((GLOBAL type *)(work + t.name))
#define SCORE(j) AREA(real, scores)[(uint64_t)(j)*t.pitch + row]
#define QUAD(place) (*(GLOBAL const real4 *)(place))

#if HAS_FLOAT64
typedef double precise;

FUNCTION precise to_precise(real a)
{
    return a;
}

FUNCTION real rounded(precise a)
{
    return (real)a;
}

FUNCTION precise plus(precise a, precise b)
{
    return a + b;
}

FUNCTION precise times(precise a, precise b)
{
    return a * b;
}
#else
/* The unevaluated sum of two floats, which the host adds in float64. */
typedef float2 precise;

FUNCTION precise to_precise(real a)
{
    return (precise)(a, 0.0f);
}

FUNCTION real rounded(precise a)
{
    return a.x;
}

FUNCTION precise normalized(float high, float low)
{
    const float sum = high + low;
    return isfinite(high) ? (precise)(sum, low - (sum - high)) : to_precise(high);
}

FUNCTION precise plus(precise a, precise b)
{
    const float sum = a.x + b.x, part = sum - a.x;
    return normalized(sum, (a.x - (sum - part)) + (b.x - part) + (a.y + b.y));
}

FUNCTION precise times(precise a, precise b)
{
    const float product = a.x * b.x;
    return normalized(product, fma(a.x, b.x, -product) + (a.x * b.y + a.y * b.x));
}
#endif

FUNCTION uint32_t ceil_div(uint32_t a, uint32_t b)
{
    return (a + b - 1) / b;
}

/* a / b, for a under 2^12 and b up to BMX_THREADS. Kernels with barriers divide THREAD so: given
 * THREAD / b and THREAD % b, PoCL 5 and 6 give all threads the same THREAD past a barrier. */
FUNCTION uint32_t small_quotient(uint32_t a, uint32_t b)
{
    return a * ((1u << 19) / b + 1) >> 19;
}

FUNCTION uint32_t small_remainder(uint32_t a, uint32_t b)
{
    return a - small_quotient(a, b) * b;
}

FUNCTION void split(real *to, real4 quad)
{
    to[0] = quad.x;
    to[1] = quad.y;
    to[2] = quad.z;
    to[3] = quad.w;
}

FUNCTION real4 join(const real *from)
{
    const real4 quad = {from[0], from[1], from[2], from[3]};
    return quad;
}

/* Where one of the batch's rows has its weight. */
FUNCTION uint64_t stored_row(CONTEXT, uint32_t row)
{
    const uint64_t place = t.first_weight + row;
    return t.dealing.n_batches ? bmx_dealt_row(t.dealing, t.batch, place) : place;
}

/* A value of the batch, as the caller stores it. */
FUNCTION real element(CONTEXT, uint64_t row, uint32_t column)
{
    GLOBAL const char *batch = rows + t.source;
    const uint64_t index = row * t.stride + column;
    if (t.item_size == sizeof(real))
        return ((GLOBAL const real *)batch)[index];
    return t.item_size == 1 ? (real)((GLOBAL const uint8_t *)batch)[index]
                            : (real)((GLOBAL const float *)batch)[index];
}

/* The batch as aligned quads of `real`, with zeros from d to the width. */
FUNCTION GLOBAL const real *plain_rows(CONTEXT)
{
    return (GLOBAL const real *)(t.converted ? work + t.converted : rows + t.source);
}

FUNCTION uint64_t plain_stride(CONTEXT)
{
    return t.converted ? t.width : t.stride;
}

FUNCTION void prefetch_row(CONTEXT, uint32_t row)
{
    for (uint32_t column = 0; column < t.width; column += CACHE_LINE / sizeof(real))
        PREFETCH(plain_rows(PASS) + row * plain_stride(PASS) + column);
}

/* A distance that overflowed may be NaN, and scores as minus infinity. */
FUNCTION real score_of(real constant_term, real squared_distance)
{
    return fmax(fma((real)-0.5f, squared_distance, constant_term), (real)-INFINITY);
}

/* (x - mean) / deviation, from 1 / deviation and mean / deviation. The fused product is exact, so
 * the only error that grows with the data's offset is the rounding of `shift`. The third array of
 * a component's parameters holds that remainder. */
FUNCTION real whitened(real x, real scale, real shift)
{
    return fma(x, scale, -shift);
}

/* Results are doubles for float64 rows, otherwise floats. */
FUNCTION void put_result(const bmx_task t, GLOBAL char *array, uint64_t index, real value)
{
    if (t.item_size == sizeof(real))
        ((GLOBAL real *)array)[index] = value;
    else
        ((GLOBAL float *)array)[index] = (float)value;
}

/* The sum of the values of the threads that are a multiple of `stride`, a power of two, away from
 * this one. `room` holds BMX_THREADS. */
FUNCTION precise fold(LOCAL precise *room, precise value, uint32_t stride)
{
    BARRIER();
    room[THREAD] = value;
    BARRIER();
    for (uint32_t reach = BMX_THREADS / 2; reach >= stride; reach /= 2) {
        if (THREAD < reach)
            room[THREAD] = plus(room[THREAD], room[THREAD + reach]);
        BARRIER();
    }
    return room[THREAD & (stride - 1)];
}
