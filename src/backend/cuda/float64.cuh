/* Scoring and summing candidates in float64, a warp to a pair.
 *
 * This is for far rows, whose float32 scores are too coarse to tell their candidates apart. The
 * other kernels mark one with a negative sum, which keeps it out of their statistics, and leave its
 * bound in `peaks`. With `pairs_in_float64` it is for every row: in many columns a good part are
 * far. */
#ifndef BMX_CUDA_FLOAT64_CUH
#define BMX_CUDA_FLOAT64_CUH

#include "backend/cuda/pairs.cuh"

constexpr uint32_t SLICE = 256;    /* columns that a warp sums */
constexpr uint32_t KEPT_GAPS = 16; /* a row's other components are scored again for the sums */

struct alignas(8) kept_gap {
    uint32_t j;
    float gap;
};

FUNCTION void mark_far(CONTEXT, uint32_t row)
{
    AREA(float, norms)[row] = -1;
    if (!t.exact)
        *AREA(uint32_t, alarm) = 1;
}

FUNCTION double score_in_float64(CONTEXT, uint32_t row, uint32_t j)
{
    const float *x = plain_rows(PASS) + row * plain_stride(PASS);
    const double *mean = AREA(double, exact) + (uint64_t)j * t.d;
    const double *factor = AREA(double, exact) + (uint64_t)t.k * t.d + (uint64_t)j * t.factor_step;
    double q = 0;
    const auto add = [&](float value, double centre, double scale) {
        const double z = scale * (value - centre);
        q = fma(z, z, q);
    };
    if (t.d % 2) {
        for (uint32_t c = LANE; c < t.d; c += 32)
            add(x[c], mean[c], factor[c * t.diagonal_step]);
    } else {
        const double2 shared = {factor[0], factor[0]};
        UNROLL_BY(4)
        for (uint32_t c = LANE; c < t.d / 2; c += 32) {
            const float2 values = ((const float2 *)x)[c];
            const double2 centres = ((const double2 *)mean)[c];
            const double2 scales = t.diagonal_step ? ((const double2 *)factor)[c] : shared;
            add(values.x, centres.x, scales.x);
            add(values.y, centres.y, scales.y);
        }
    }
    return (double)AREA(float, constants)[j] + AREA(float, remainders)[j] -
           sum_over_lanes<32>(q) / 2;
}

/* The whole warp calls visit(j) for each of the row's candidates, in order. */
template <typename Visit>
FUNCTION void for_each_candidate(CONTEXT, uint32_t row, float bound, Visit visit)
{
    for (uint32_t base = 0; base < t.k; base += ROUND)
        for_each_bit(live_candidates(PASS, row, base + 32 * LANE, bound),
                     [&](uint32_t place) { visit(base + place); });
}

FUNCTION void score_row_in_float64(CONTEXT, char *out, uint32_t row)
{
    for (uint32_t c = LANE * CACHE_LINE / sizeof(float); c < t.d;
         c += 32 * CACHE_LINE / sizeof(float))
        PREFETCH(plain_rows(PASS) + row * plain_stride(PASS) + c);
    const float bound = AREA(float, peaks)[row];
    const bool adds_members = t.pairs_in_float64 && t.members;
    /* The lanes keep the latest scores, so that most are held against the final peak. */
    double peak = -DBL_MAX, sum = 0, kept_score = -INFINITY;
    uint32_t label = 0, kept = 0, count = 0;
    const auto flush = [&] {
        const bool matters =
            adds_members && !t.hard && kept_score + AREA(float, cuts)[kept] >= peak;
        if (matters)
            add_member(PASS, row, kept);
        return matters;
    };
    for_each_candidate(PASS, row, bound, [&](uint32_t j) {
        const double score = score_in_float64(PASS, row, j), ratio = exp(-fabs(score - peak));
        sum = score > peak ? sum * ratio + 1 : sum + ratio;
        label = score > peak ? j : label;
        peak = fmax(peak, score);
        if (count++ % 32 == LANE) {
            flush();
            kept = j;
            kept_score = score;
        }
    });
    const bool matters = flush();
    if (t.gaps) {
        const uint32_t all = __ballot_sync(ALL_LANES, matters),
                       place = __popc(all & ((1u << LANE) - 1));
        kept_gap *gaps = AREA(kept_gap, gaps) + (uint64_t)row * KEPT_GAPS;
        if (matters && place < KEPT_GAPS)
            gaps[place] = {kept, (float)(kept_score - peak)};
        if (LANE == 0 && __popc(all) < KEPT_GAPS)
            gaps[__popc(all)] = {t.k, 0};
    }
    if (t.fills_table) {
        float *table = clear_table_row(PASS, out, row);
        for_each_candidate(PASS, row, bound, [&](uint32_t j) {
            const double gap = j == label ? 0 : score_in_float64(PASS, row, j) - peak;
            if (LANE == 0)
                table[j] = (float)(exp(gap) / sum);
        });
    }
    __syncwarp();
    if (LANE > 0)
        return;
    AREA(double, far_peaks)[row] = peak;
    AREA(float, peaks)[row] = (float)peak;
    AREA(float, norms)[row] = t.hard ? -1 : (float)-sum;
    if (t.labels)
        AREA(int64_t, labels)[row] = label;
    if (adds_members && t.hard)
        add_member(PASS, row, label);
}

/* A warp takes one row, or else those of 32 that are far. */
KERNEL_FITTING(8) score_rows_in_float64(ARGUMENTS)
{
    const uint32_t own = BLOCK * BMX_THREADS + THREAD;
    const uint32_t first = t.pairs_in_float64 ? own / 32 : own - LANE;
    uint32_t left = first < t.n;
    if (!t.pairs_in_float64) {
        left = __ballot_sync(ALL_LANES, own < t.n && AREA(float, norms)[own] < 0);
        if (LANE == 0)
            AREA(uint32_t, far_rows)[own / 32] = left;
    }
    for (; left; left &= left - 1)
        score_row_in_float64(PASS, out, first + __ffs(left) - 1);
}

/* Of these kernels' rows among the 32 from `first`, those that j may be responsible for. */
FUNCTION uint32_t members_in_float64(CONTEXT, uint32_t first, uint32_t j)
{
    if (t.pairs_in_float64)
        return AREA(uint32_t,
                    members)[(first / BAND_ROWS * t.k + j) * BAND_WORDS + first % BAND_ROWS / 32];
    uint32_t members = 0;
    for (uint32_t far = AREA(uint32_t, far_rows)[first / 32]; far; far &= far - 1) {
        const uint32_t place = __ffs(far) - 1, row = first + place;
        const float peak = __double2float_rd(AREA(double, far_peaks)[row]);
        const bool member = t.hard ? AREA(int64_t, labels)[row] == j
                                   : live_candidates(PASS, row, j - j % 32, peak) >> j % 32 & 1;
        members |= (uint32_t)member << place;
    }
    return members;
}

/* A thread's part of one component's statistics. */
struct slice_sums {
    double count, first[SLICE / 32], second[SLICE / 32];
};

/* Adds up to 32 listed rows, which are numbered from `first`, in the columns from `column` on. */
FUNCTION void sum_some_in_float64(CONTEXT, uint32_t j, uint32_t column, uint32_t first,
                                  const uint16_t *list, uint32_t count, slice_sums *sums)
{
    constexpr uint32_t EACH = SLICE / 32, IN_FLIGHT = 4;
    const uint32_t own = first + list[min(LANE, count - 1)];
    UNROLL
    for (uint32_t c = 0; c < SLICE; c += CACHE_LINE / sizeof(float))
        PREFETCH(plain_rows(PASS) + own * plain_stride(PASS) + min(column - LANE + c, t.d - 1));
    double resp = LANE < count ? -AREA(float, norms)[own] : 0;
    bool known = t.hard;
    for (uint32_t i = 0; t.gaps && !known && i < KEPT_GAPS; i++) {
        const kept_gap kept = AREA(kept_gap, gaps)[(uint64_t)own * KEPT_GAPS + i];
        if (kept.j == t.k)
            break;
        known = kept.j == j;
        resp *= known ? exp((double)kept.gap) : 1;
    }
    for (uint32_t left = __ballot_sync(ALL_LANES, LANE < count && !known); left; left &= left - 1) {
        const uint32_t lane = __ffs(left) - 1, row = first + list[lane];
        const double gap = score_in_float64(PASS, row, j) - AREA(double, far_peaks)[row];
        resp *= LANE == lane ? exp(gap) : 1;
    }
    resp = resp < t.least_resp ? 0 : resp;
    sums->count += sum_over_lanes<32>(resp);
    const float *centre = AREA(float, centres) + (uint64_t)j * t.padded;
    UNROLL_BY(1)
    for (uint32_t done = 0; done < count; done += IN_FLIGHT) {
        float x[IN_FLIGHT][EACH];
        double resps[IN_FLIGHT];
        UNROLL
        for (uint32_t r = 0; r < IN_FLIGHT; r++) {
            const float *row =
                plain_rows(PASS) + __shfl_sync(ALL_LANES, own, done + r) * plain_stride(PASS);
            resps[r] = __shfl_sync(ALL_LANES, resp, done + r);
            UNROLL
            for (uint32_t i = 0; i < EACH; i++)
                x[r][i] = row[min(column + 32 * i, t.d - 1)];
        }
        UNROLL
        for (uint32_t i = 0; i < EACH; i++) {
            const double middle = centre[min(column + 32 * i, t.d - 1)];
            UNROLL
            for (uint32_t r = 0; r < IN_FLIGHT; r++) {
                const double e = x[r][i] - middle, part = resps[r] * e;
                sums->first[i] += part;
                sums->second[i] = fma(part, e, sums->second[i]);
            }
        }
    }
}

/* A warp takes one component, segment and SLICE. Far rows add to the other rows' record. */
KERNEL_FITTING(4) sum_rows_in_float64(ARGUMENTS)
{
    SHARED uint16_t lists[BMX_WARPS][ROUND + 32];
    const uint32_t slices = ceil_div(t.d, SLICE), groups = ceil_div(t.k, BMX_WARPS);
    const uint32_t segment = BLOCK / slices / groups, end = min((segment + 1) * t.segment, t.n);
    const uint32_t j = BLOCK / slices % groups * BMX_WARPS + WARP,
                   column = BLOCK % slices * SLICE + LANE;
    if (j >= t.k)
        return;
    const uint32_t first = segment * t.segment;
    slice_sums sums = {};
    for (uint32_t start = first; start < end;) {
        /* The list takes as many rounds as it has room for. */
        uint32_t count = 0;
        for (; start < end; start += ROUND) {
            const uint32_t own = start + 32 * LANE;
            const uint32_t longer =
                list_bits(lists[WARP], count, own < end ? members_in_float64(PASS, own, j) : 0,
                          start - first);
            if (longer > ROUND)
                break;
            count = longer;
        }
        for (uint32_t done = 0; done < count; done += 32)
            sum_some_in_float64(PASS, j, column, first, lists[WARP] + done, min(count - done, 32u),
                                &sums);
    }
    if (sums.count == 0 && !t.pairs_in_float64)
        return;
    float *record = AREA(float, partials) + ((uint64_t)segment * t.k + j) * t.record;
    const auto put = [&](uint32_t place, double value) {
        record[place] = (t.pairs_in_float64 ? 0 : record[place]) + (float)value;
    };
    UNROLL
    for (uint32_t i = 0; i < SLICE / 32; i++) {
        const uint32_t c = column + 32 * i,
                       place = c % BMX_DIAGONAL_TILE * t.tiles + c / BMX_DIAGONAL_TILE;
        if (c < t.width) {
            put(place, sums.second[i]);
            put(BMX_DIAGONAL_FIRST * t.tiles + place, sums.first[i]);
        }
    }
    if (column == 0)
        put(t.record - 1, sums.count);
}

static void sum_in_float64(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    const size_t warps = bmx_ceil_div(t->n, t->segment) * bmx_ceil_div(t->d, SLICE);
    launch(gpu, sum_rows_in_float64, warps * bmx_ceil_div(t->k, BMX_WARPS), t, buffers);
}

#endif
