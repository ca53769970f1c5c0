/* The integer kernels, compiled once for each instruction set. */
#include "backend/cpu/fixed.h"

#include "backend/cpu/simd/simd.h"

typedef int16_t halves __attribute__((vector_size(sizeof(ivec))));
typedef int16_t lane_shorts __attribute__((vector_size(sizeof(ivec) / 2), aligned(2)));

enum { SIDE_BY_SIDE = 4 };

/* `mask` comes from a comparison. */
INLINE ivec i_select(ivec mask, ivec yes, ivec no)
{
    return (mask & yes) | (~mask & no);
}

INLINE ivec i_set(int32_t value)
{
    return value + (ivec){0};
}

INLINE ivec i_clamp(ivec v, int32_t low, int32_t high)
{
    return i_min(i_max(v, i_set(low)), i_set(high));
}

/* The rule in 32-bit lanes. What is far beyond int16 comes out less far, but still beyond. */
INLINE ivec segment_values(ivec x, ivec x_base, ivec line)
{
    const ivec start = x_base & ~3, slope = line >> 16, y_base = (ivec)((uvec)line << 16) >> 16;
    const uvec run = (uvec)i_max(x, start) - (uvec)start;
    const ivec low = (ivec)(run & 0xffff) * slope;
    const ivec high = (ivec)(run >> 16) * slope + (low >> 16); /* run * slope / 2^16, floored */
    const ivec more_shift = (x_base & 3) * 8 - 8;
    const ivec rise = i_clamp(high >> i_max(more_shift, i_set(0)), -(1 << 17), 1 << 17);
    return y_base + i_select(more_shift < 0, rise * 256 + (low >> 8 & 255), rise);
}

/* Searches for `count` vectors side by side, since each step waits on the one before. Returns, in
 * each lane, minus the number of results that were clamped. */
INLINE ivec apply_some(const bmx_pwl_search *search, const int32_t *x, int16_t *restrict y,
                       int count, int depth)
{
    ivec index[SIDE_BY_SIDE], x_base[SIDE_BY_SIDE], clamps = {0};
    UNROLL
    for (int v = 0; v < count; v++) {
        index[v] = i_set(0);
        x_base[v] = i_set(search->pivots[0]);
    }
    UNROLL
    for (int step = 0; step < depth; step++) {
        UNROLL
        for (int v = 0; v < count; v++) {
            const ivec pivot = i_lookup(search->pivots + (1 << step), 1 << step, index[v]);
            const ivec before = pivot > (i_load(x + v * LANES) | 3); /* whatever its shift */
            index[v] += index[v] - before;
            x_base[v] = i_select(before, x_base[v], pivot);
        }
    }
    UNROLL
    for (int v = 0; v < count; v++) {
        const ivec line = i_lookup(search->lines, 1 << depth, index[v]);
        const ivec values = segment_values(i_load(x + v * LANES), x_base[v], line);
        const ivec clamped = i_clamp(values, INT16_MIN, INT16_MAX);
        clamps += clamped != values;
        *(lane_shorts *)(y + v * LANES) = __builtin_convertvector(clamped, lane_shorts);
    }
    return clamps;
}

INLINE size_t apply_whole(const bmx_pwl_search *search, const int32_t *x, size_t n,
                          int16_t *restrict y, int depth)
{
    ivec counts = {0};
    size_t i = 0;
    for (; i + SIDE_BY_SIDE * LANES <= n; i += SIDE_BY_SIDE * LANES)
        counts -= apply_some(search, x + i, y + i, SIDE_BY_SIDE, depth);
    for (; i < n; i += LANES)
        counts -= apply_some(search, x + i, y + i, 1, depth);
    size_t count = 0;
    for (int lane = 0; lane < LANES; lane++)
        count += (size_t)counts[lane];
    return count;
}

/* `n` is a multiple of LANES. */
static size_t apply_vectors(const bmx_pwl_search *search, const int32_t *x, size_t n, int16_t *y)
{
    switch (search->depth) {
    case 0:
        return apply_whole(search, x, n, y, 0);
    case 1:
        return apply_whole(search, x, n, y, 1);
    case 2:
        return apply_whole(search, x, n, y, 2);
    case 3:
        return apply_whole(search, x, n, y, 3);
    case 4:
        return apply_whole(search, x, n, y, 4);
    case 5:
        return apply_whole(search, x, n, y, 5);
    case 6:
        return apply_whole(search, x, n, y, 6);
    default:
        return apply_whole(search, x, n, y, 7);
    }
}

static size_t apply(const bmx_pwl_search *search, const int32_t *x, size_t n, int16_t *y)
{
    const size_t whole = n - n % LANES;
    size_t count = apply_vectors(search, x, whole, y);
    if (whole < n) {
        int32_t inputs[LANES];
        int16_t outputs[LANES];
        for (size_t i = 0; i < LANES; i++)
            inputs[i] = whole + i < n ? x[whole + i] : INT32_MIN; /* which never saturates */
        count += apply_vectors(search, inputs, LANES, outputs);
        memcpy(y + whole, outputs, (n - whole) * sizeof *y);
    }
    return count;
}

/* From here, the sums of the most columns stay within int32. */
enum { SUM_ORIGIN = -(1 << 30) };

/* Sets each row's sum of (x - mean)^2 v, for one byte of v. */
INLINE void sum_plane(const uint32_t *words, size_t n_pairs, const bmx_packed_rows *rows,
                      size_t first, int count, bool fused, uvec *totals)
{
    ivec sums[BMX_GROUP_ROWS];
    UNROLL
    for (int r = 0; r < count; r++)
        sums[r] = i_set(SUM_ORIGIN);
    for (size_t pair = 0; pair < n_pairs; pair++) {
        /* Few rows wait on memory, and the hardware's prefetch loses a stream read in passes. */
        if (count <= 2)
            __builtin_prefetch(words + pair * BMX_GROUP_LANES + BMX_WORDS_AHEAD);
        const halves both = (halves)i_load(words + (1 + pair) * BMX_GROUP_LANES);
        const halves v = both & 255, mean_v = (both >> 8) * v;
        UNROLL
        for (int r = 0; r < count; r++) {
            const int32_t *x = rows->words[pair][first + r];
            sums[r] = p_dot(sums[r], i_set(x[0]), (ivec)v, fused);
            sums[r] = p_dot(sums[r], i_set(x[1]), (ivec)mean_v, fused);
        }
    }
    UNROLL
    for (int r = 0; r < count; r++)
        totals[r] = (uvec)sums[r] + ((uvec)i_load(words) - (uint32_t)SUM_ORIGIN);
}

INLINE uvec add_saturating(uvec a, uvec b)
{
    const uvec sum = a + b;
    return sum | (uvec)(sum < a);
}

/* Scores `count` rows against one vector of a layer, and keeps what beats the layers before. */
INLINE void score_rows(const bmx_packed_mixture *packed, const uint32_t *words,
                       const bmx_packed_rows *rows, size_t first, int count, bool fused,
                       size_t layer, size_t lane, bmx_group_scores *out)
{
    uvec scores[BMX_GROUP_ROWS], sums[BMX_GROUP_ROWS];
    UNROLL
    for (int r = 0; r < count; r++)
        scores[r] = (uvec)i_load(words);
    for (size_t plane = 0; plane < packed->n_planes; plane++) {
        sum_plane(words + (1 + plane * (1 + packed->n_pairs)) * BMX_GROUP_LANES, packed->n_pairs,
                  rows, first, count, fused, sums);
        UNROLL
        for (int r = 0; r < count; r++)
            scores[r] = add_saturating(scores[r],
                                       plane ? sums[r] << 8 | (uvec)(sums[r] >> 24 != 0) : sums[r]);
    }
    UNROLL
    for (int r = 0; r < count; r++) {
        uint32_t *best = &out->scores[first + r][lane], *best_layer = &out->layers[first + r][lane];
        if (layer == 0) {
            i_store(best, (ivec)scores[r]);
            i_store(best_layer, i_set(0));
            continue;
        }
        const ivec better = (ivec)(scores[r] < (uvec)i_load(best));
        i_store(best, i_select(better, (ivec)scores[r], i_load(best)));
        i_store(best_layer, i_select(better, i_set((int32_t)layer), i_load(best_layer)));
    }
}

INLINE void score_layers(const bmx_packed_mixture *packed, size_t group,
                         const bmx_packed_rows *rows, bool fused, bmx_group_scores *out)
{
    const size_t n = rows->n_rows;
    for (size_t layer = 0; layer < packed->n_layers; layer++)
        for (size_t lane = 0; lane < BMX_GROUP_LANES; lane += LANES) {
            const uint32_t *words =
                packed->words + (group * packed->n_layers + layer) * bmx_layer_words(packed) + lane;
            UNROLL
            for (int count = BMX_GROUP_ROWS; count > 0; count /= 2)
                if (n & (size_t)count)
                    score_rows(packed, words, rows, n & -(size_t)(2 * count), count, fused, layer,
                               lane, out);
        }
}

static void score(const bmx_packed_mixture *packed, size_t group, const bmx_packed_rows *rows,
                  bmx_group_scores *out)
{
    if (p_has_fused_dot())
        score_layers(packed, group, rows, true, out);
    else
        score_layers(packed, group, rows, false, out);
}

const bmx_fixed_kernels BMX_FIXED_KERNELS = {.apply = apply, .score = score};
