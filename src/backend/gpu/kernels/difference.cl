/* Squared differences of every type. Elements travel as their bits. */

#define ELEMENTWISE_ARGUMENTS                                                                      \
    TASK bmx_elementwise_task task, GLOBAL char *out, GLOBAL const char *in,                       \
        GLOBAL const char *second

#define EACH_TYPE(X)                                                                               \
    X(1, BMX_UNSIGNED)                                                                             \
    X(1, BMX_SIGNED)                                                                               \
    X(1, BMX_UNSIGNED + BMX_QUANTISED)                                                             \
    X(1, BMX_SIGNED + BMX_QUANTISED)                                                               \
    X(2, BMX_UNSIGNED)                                                                             \
    X(2, BMX_SIGNED)                                                                               \
    X(2, BMX_SIGNED + BMX_QUANTISED)                                                               \
    X(2, BMX_FLOATING)                                                                             \
    X(2, BMX_BRAIN)                                                                                \
    X(4, BMX_UNSIGNED)                                                                             \
    X(4, BMX_SIGNED)                                                                               \
    X(4, BMX_FLOATING)                                                                             \
    X(8, BMX_FLOATING)

/* Adding this to a small float leaves it, rounded to a whole number, in the lowest bits. It spares
 * the conversion instructions, which are too slow for one-byte types. */
#define WHOLE 0x1.8p23f

FUNCTION float real_value(const bmx_elementwise_task *t, uint32_t operand, int q)
{
    return t->scales[operand] * (as_float(as_uint(WHOLE) + q - t->zero_points[operand]) - WHOLE);
}

/* `a` and `b` are the lowest 8 `size` bits. float32 has over twice the digits of a 16-bit type, so
 * rounding through it is the same as rounding once. */
FUNCTION uint32_t squared(const bmx_elementwise_task *t, uint32_t size, uint32_t sort, uint32_t a,
                          uint32_t b)
{
    const uint32_t spare = 32 - 8 * size, is_signed = sort % BMX_QUANTISED == BMX_SIGNED;
    const uint32_t most = ~0u >> spare >> is_signed;
    if (sort == BMX_FLOATING && size == 4) {
        const float d = as_float(a) - as_float(b);
        return as_uint(d * d);
    }
    if (sort == BMX_FLOATING) {
        const float d = from_float16(to_float16s(from_float16(a) - from_float16(b), 0));
        return to_float16s(d * d, 0);
    }
    if (sort == BMX_BRAIN) {
        const float d = as_float(to_bfloat16s(0, as_float(a << 16) - as_float(b << 16)));
        return to_bfloat16s(d * d, 0);
    }
    const int x = is_signed ? (int)(a << spare) >> spare : (int)(a & most);
    const int y = is_signed ? (int)(b << spare) >> spare : (int)(b & most);
    if (sort >= BMX_QUANTISED) {
        const float d = real_value(t, BMX_FROM, x) - real_value(t, BMX_SECOND, y);
        const float q = d * d / t->scales[BMX_TO] + (float)t->zero_points[BMX_TO];
        return as_uint(fmin(q, (float)most) + WHOLE) & ~0u >> spare;
    }
    const uint32_t d = (uint32_t)x - (uint32_t)y;
    if (size < 4)
        return min(d * d, most);
    const uint32_t distance = (is_signed ? x < y : a < b) ? -d : d;
    return distance >> 16 ? most : min(d * d, most);
}

FUNCTION uint32_t squared_word(const bmx_elementwise_task *t, uint32_t size, uint32_t sort,
                               uint32_t a, uint32_t b)
{
    uint32_t word = 0;
    UNROLL
    for (uint32_t bit = 0; bit < 32; bit += 8 * size)
        word |= squared(t, size, sort, a >> bit, b >> bit) << bit;
    return word;
}

FUNCTION uint64_t squared_double(uint64_t a, uint64_t b)
{
#if HAS_FLOAT64
    const double d = as_double(a) - as_double(b);
    return as_ulong(d * d);
#else
    return 0; /* the host has refused the type */
#endif
}

typedef union {
    uint4 whole;
    uint32_t words[4];
    uint64_t longs[2];
} bundle;

FUNCTION uint64_t read_element(GLOBAL const char *array, int64_t index, uint32_t size)
{
    return size == 1   ? ((GLOBAL const uint8_t *)array)[index]
           : size == 2 ? ((GLOBAL const uint16_t *)array)[index]
           : size == 4 ? ((GLOBAL const uint32_t *)array)[index]
                       : ((GLOBAL const uint64_t *)array)[index];
}

FUNCTION void write_element(GLOBAL char *array, int64_t index, uint32_t size, uint64_t bits)
{
    if (size == 1)
        ((GLOBAL uint8_t *)array)[index] = (uint8_t)bits;
    else if (size == 2)
        ((GLOBAL uint16_t *)array)[index] = (uint16_t)bits;
    else if (size == 4)
        ((GLOBAL uint32_t *)array)[index] = (uint32_t)bits;
    else
        ((GLOBAL uint64_t *)array)[index] = bits;
}

/* What a thread takes: `count` items or elements, from its spot in the grid onwards. */
typedef struct {
    const bmx_elementwise_task *t;
    GLOBAL char *out;
    GLOBAL const char *in, *second;
    spot at;
    uint32_t count;
} stint;

FUNCTION int64_t index_of(const stint *s, uint32_t operand, uint32_t i)
{
    return s->t->origins[operand] + s->at.offsets[operand] + i * s->t->outer_steps[operand];
}

FUNCTION uint64_t read_input(const stint *s, uint32_t operand, uint32_t i, uint32_t size)
{
    GLOBAL const char *array = operand == BMX_FROM ? s->in : s->second;
    return array ? read_element(array, index_of(s, operand, i), size) : s->t->values[operand];
}

/* One element may stand for all of an item's. */
FUNCTION bundle read_item(const stint *s, uint32_t operand, uint32_t i, uint32_t size)
{
    GLOBAL const char *array = operand == BMX_FROM ? s->in : s->second;
    const uint64_t copies = ~(uint64_t)0 / (~(uint64_t)0 >> (64 - 8 * size));
    bundle found;
    if (s->t->repeats[operand])
        found.longs[0] = found.longs[1] = read_input(s, operand, i, size) * copies;
    else
        found.whole = *(GLOBAL const uint4 *)(array + index_of(s, operand, i) * size);
    return found;
}

FUNCTION void square_items(const stint *s, uint32_t size, uint32_t sort)
{
    bundle a[BMX_ITEMS_EACH], b[BMX_ITEMS_EACH];
    UNROLL
    for (uint32_t i = 0; i < BMX_ITEMS_EACH; i++) {
        const uint32_t own = i < s->count ? i : 0;
        a[i] = read_item(s, BMX_FROM, own, size);
        b[i] = read_item(s, BMX_SECOND, own, size);
    }
    UNROLL
    for (uint32_t i = 0; i < BMX_ITEMS_EACH; i++) {
        bundle result;
        UNROLL
        for (uint32_t w = 0; w < 4; w++) {
            if (size == 8)
                result.longs[w / 2] = squared_double(a[i].longs[w / 2], b[i].longs[w / 2]);
            else
                result.words[w] = squared_word(s->t, size, sort, a[i].words[w], b[i].words[w]);
        }
        if (i < s->count)
            *(GLOBAL uint4 *)(s->out + index_of(s, BMX_TO, i) * size) = result.whole;
    }
}

FUNCTION void square_elements(const stint *s, uint32_t size, uint32_t sort)
{
    uint64_t a[BMX_ELEMENTS_EACH], b[BMX_ELEMENTS_EACH];
    UNROLL
    for (uint32_t i = 0; i < BMX_ELEMENTS_EACH; i++) {
        a[i] = i < s->count ? read_input(s, BMX_FROM, i, size) : 0;
        b[i] = i < s->count ? read_input(s, BMX_SECOND, i, size) : 0;
    }
    UNROLL
    for (uint32_t i = 0; i < BMX_ELEMENTS_EACH; i++) {
        const uint64_t result = size == 8
                                    ? squared_double(a[i], b[i])
                                    : squared(s->t, size, sort, (uint32_t)a[i], (uint32_t)b[i]);
        if (i < s->count)
            write_element(s->out, index_of(s, BMX_TO, i), size, result);
    }
}

FUNCTION void square(const stint *s, bool items, uint32_t size, uint32_t sort)
{
    if (items)
        square_items(s, size, sort);
    else
        square_elements(s, size, sort);
}

FUNCTION void difference(const bmx_elementwise_task *t, GLOBAL char *out, GLOBAL const char *in,
                         GLOBAL const char *second, bool items)
{
    const uint64_t index = (uint64_t)BLOCK * BMX_THREADS + THREAD;
    if (index >= t->grid.count)
        return;
    stint s = {t, out, in, second, locate(&t->grid, index), 0};
    UNROLL
    for (uint32_t i = 0; i < (items ? BMX_ITEMS_EACH : BMX_ELEMENTS_EACH); i++)
        s.count += index + i * t->grid.count < t->count;
#if UNROLLS
#define CASE(size, sort)                                                                           \
    case BMX_TYPE(size, sort):                                                                     \
        square(&s, items, size, sort);                                                             \
        break;
    switch (t->type) {
        EACH_TYPE(CASE)
    }
#else
    square(&s, items, t->type / 8, t->type % 8);
#endif
}

/* The grid's innermost loop goes over aligned items. */
ELEMENTWISE_KERNEL difference_items(ELEMENTWISE_ARGUMENTS)
{
    difference(&task, out, in, second, true);
}

ELEMENTWISE_KERNEL difference_elements(ELEMENTWISE_ARGUMENTS)
{
    difference(&task, out, in, second, false);
}
