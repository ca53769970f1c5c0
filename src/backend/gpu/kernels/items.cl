/* Moving 16-byte items of one float type between a tensor, a block's tile and registers. BITS is
 * the type's size, BRAIN tells bfloat16 from float16, and `real` is the type computed in. */

#define PER_ITEM (8 * BMX_ITEM / BITS)

#if BITS == 16
typedef uint16_t element;

FUNCTION real value_of(uint32_t bits)
{
    return BRAIN ? as_float(bits << 16) : from_float16(bits);
}

FUNCTION uint32_t two_elements(real low, real high)
{
    return BRAIN ? to_bfloat16s(low, high) : to_float16s(low, high);
}

FUNCTION element element_of(real x)
{
    return (element)two_elements(x, 0);
}
#else
typedef real element;

FUNCTION real value_of(element x)
{
    return x;
}

FUNCTION element element_of(real x)
{
    return x;
}
#endif

typedef union {
    uint4 whole;
    uint32_t words[4];
    element elements[PER_ITEM];
} item;

FUNCTION void unpack(real *x, uint4 whole)
{
    const item it = {whole};
    UNROLL
    for (uint32_t e = 0; e < PER_ITEM; e++)
#if BITS == 16
        x[e] = value_of(it.words[e / 2] >> e % 2 * 16);
#else
        x[e] = it.elements[e];
#endif
}

FUNCTION uint4 pack(const real *x)
{
    item it;
    UNROLL
    for (uint32_t e = 0; e < PER_ITEM; e++)
#if BITS == 16
        it.words[e / 2] = two_elements(x[e & ~1u], x[e | 1]);
#else
        it.elements[e] = x[e];
#endif
    return it.whole;
}

/* The items that one thread takes. It keeps item i at tile[i * THREADS + THREAD]. Element e of that
 * item has the position i * advance + e * gap, and exists if that is in [skipped, end). */
typedef struct {
    int64_t offsets[2];                    /* of position 0, in each operand */
    int64_t item_steps[2], inner_steps[2]; /* between items, and between an item's elements */
    uint32_t count, advance, gap, skipped, end;
    uint32_t first_whole, end_whole; /* the items that can move as vectors */
} item_range;

FUNCTION bool exists(const item_range *s, uint32_t i, uint32_t e)
{
    const uint32_t position = i * s->advance + e * s->gap;
    return position >= s->skipped && position < s->end;
}

/* Sets which elements exist, for a strand that starts `start` elements into a line of `length`,
 * and has up to `most` items that lie 2^advance_bits apart in it. */
FUNCTION void clip_to_line(item_range *s, int64_t start, uint64_t length, uint32_t most,
                           uint32_t advance_bits, bool vectors)
{
    const int64_t left = (int64_t)length - start;
    s->advance = 1u << advance_bits;
    s->skipped = start < 0 ? (uint32_t)-start : 0;
    s->end = left <= 0 ? 0 : (uint32_t)min(left, (int64_t)(most << advance_bits));
    s->count = (s->end + s->advance - 1) >> advance_bits;
    s->first_whole = s->skipped && s->count;
    s->end_whole = vectors ? (s->end + s->advance - PER_ITEM) >> advance_bits : 0;
    s->end_whole = max(s->end_whole, s->first_whole);
}

/* Elements that do not exist are minus infinity, which adds nothing to a group. */
FUNCTION uint4 gather_item(const item_range *s, GLOBAL const element *in, uint32_t i)
{
    const int64_t first = s->offsets[BMX_FROM] + i * s->item_steps[BMX_FROM];
    item it;
    UNROLL
    for (uint32_t e = 0; e < PER_ITEM; e++)
        it.elements[e] =
            exists(s, i, e) ? in[first + e * s->inner_steps[BMX_FROM]] : element_of(-INFINITY);
    return it.whole;
}

/* Follow this with finish_copies(). */
FUNCTION void load_range(const item_range *s, GLOBAL const element *in, LOCAL uint4 *own)
{
    int64_t offset = s->offsets[BMX_FROM] + s->first_whole * s->item_steps[BMX_FROM];
    UNROLL_BY(4)
    for (uint32_t i = s->first_whole; i < s->end_whole; i++, offset += s->item_steps[BMX_FROM])
        start_copy(own + i * THREADS, (GLOBAL const uint4 *)(in + offset));
    if (s->first_whole)
        *own = gather_item(s, in, 0);
    UNROLL_BY(2)
    for (uint32_t i = s->end_whole; i < s->count; i++)
        own[i * THREADS] = gather_item(s, in, i);
}

FUNCTION void store_item(const item_range *s, GLOBAL element *out, uint32_t i, uint4 whole)
{
    const int64_t first = s->offsets[BMX_TO] + i * s->item_steps[BMX_TO];
    const item it = {whole};
    if (i >= s->first_whole && i < s->end_whole) {
        *(GLOBAL uint4 *)(out + first) = whole;
        return;
    }
    UNROLL
    for (uint32_t e = 0; e < PER_ITEM; e++)
        if (exists(s, i, e))
            out[first + e * s->inner_steps[BMX_TO]] = it.elements[e];
}
