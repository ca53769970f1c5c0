/* Each row's peak, sum and label, from its candidates, and the `members` that the sums need. */
#ifndef BMX_CUDA_CANDIDATES_CUH
#define BMX_CUDA_CANDIDATES_CUH

#include "backend/cuda/float64.cuh"

constexpr uint32_t SCORE_WARPS = 8, SCORE_ROWS = 8; /* of a block, and of a warp */

/* A row's running log-sum-exp. Each lane has a part of the sum. */
struct tally {
    float peak, sum;
    uint32_t label;
};

/* Scores the first `count` listed components, 32 at most. They are numbered from `base`.
 * `table` is null, or gets the scores, `pitch` apart. */
template <uint32_t LANES, bool CARRY>
FUNCTION void score_listed(CONTEXT, uint32_t row, const octet &x, float bound, uint32_t base,
                           const uint16_t *list, uint32_t count, tally *so_far, float *table,
                           uint64_t pitch)
{
    constexpr uint32_t TEAMS = 32 / LANES;
    const uint32_t team = LANE / LANES, mine = LANE % LANES * TEAMS + team, j = base + list[mine];
    const float constant = mine < count ? AREA(float, constants)[j] : -INFINITY;
    const float cut = AREA(float, cuts)[j];
    float distance = 0;
    UNROLL
    for (uint32_t step = 0; step < LANES; step++) {
        if (step * TEAMS >= count)
            break;
        const float q = component<LANES, CARRY>(PASS, base + list[step * TEAMS + team]).distance(x);
        distance = step == LANE % LANES ? q : distance;
    }

    const float score = score_of(constant, distance);
    if (table && mine < count)
        table[j * pitch] = score;
    const float top = __int_as_float(flip_negative(warp_max(flip_negative(__float_as_int(score)))));
    if (top > so_far->peak) {
        so_far->label = -warp_max(score == top ? -(int)j : INT32_MIN);
        so_far->sum *= quick_exp(so_far->peak - top);
        so_far->peak = top;
    }
    so_far->sum += quick_exp(score - so_far->peak);
    if (t.members && !t.hard && score + cut >= fmaxf(so_far->peak, bound))
        add_member(PASS, row, j);
}

/* Entries in a warp's list of candidates. */
static __host__ __device__ uint32_t candidate_room(uint32_t k)
{
    return min(padded_components(k), ROUND) + 32;
}

/* Turns the candidates' scores into responsibilities. */
FUNCTION void normalise_table_row(CONTEXT, uint32_t row, float bound, uint16_t *list, float peak,
                                  float sum, float *table)
{
    for (uint32_t base = 0; base < t.k; base += ROUND) {
        const uint32_t count =
            list_bits(list, 0, live_candidates(PASS, row, base + 32 * LANE, bound), 0);
        for (uint32_t i = LANE; i < count; i += 32)
            table[base + list[i]] = quick_exp(table[base + list[i]] - peak) / sum;
    }
}

/* One warp takes one row at a time. A table is that of scores if there is one, which arrives filled
 * with -INFINITY, and otherwise that of responsibilities. */
template <uint32_t LANES, bool CARRY, bool WRITES_TABLE>
static __global__ __launch_bounds__(32 * SCORE_WARPS,
                                    AT_MOST(5, 32 * SCORE_WARPS)) void score_candidates(ARGUMENTS)
{
    DYNAMIC_SHARED(uint16_t, lists);
    const uint32_t lane = LANE, first = (BLOCK * SCORE_WARPS + uniform_warp()) * SCORE_ROWS;
    const uint32_t pairs = padded_components(t.k) / 32;
    const row_reader<LANES> reader(PASS, 0);
    uint16_t *list = lists + WARP * candidate_room(t.k);
    if (lane < SCORE_ROWS && first + lane < t.n) {
        prefetch_row(PASS, first + lane);
        for (uint32_t pair = 0; pair < min(pairs, 32u); pair += 16)
            PREFETCH(AREA(uint2, words) + (first + lane) * pairs + pair);
    }
    for (uint32_t row = first; row < min(first + SCORE_ROWS, t.n); row++) {
        const octet x = reader[row];
        const float bound = AREA(float, peaks)[row];
        tally so_far = {-FLT_MAX, 0, 0};
        uint32_t listed = 0;
        float *table = !WRITES_TABLE ? nullptr
                       : t.scores    ? &SCORE(0)
                                     : clear_table_row(PASS, out, row);
        for (uint32_t base = 0; base < t.k; base += ROUND) {
            const uint32_t bits = live_candidates(PASS, row, base + 32 * lane, bound);
            const uint32_t count = list_bits(list, 0, bits, 0);
            listed += count;
            for (uint32_t done = 0; done < count; done += 32)
                score_listed<LANES, CARRY>(PASS, row, x, bound, base, list + done, count - done,
                                           &so_far, table, t.scores ? t.pitch : 1);
        }
        if (WRITES_TABLE && t.scores)
            continue;
        const float sum = sum_over_lanes<32>(so_far.sum);
        if (WRITES_TABLE)
            normalise_table_row(PASS, row, bound, list, so_far.peak, sum, table);
        const bool far = so_far.peak < AREA(float, constants)[so_far.label] - t.far / 2;
        if (lane == 0 && t.labels)
            AREA(int64_t, labels)[row] = so_far.label;
        if (lane == 0 && t.ranks_far && ((far && listed > 1) || so_far.peak == -FLT_MAX)) {
            mark_far(PASS, row);
        } else if (lane == 0) {
            AREA(float, peaks)[row] = so_far.peak > -FLT_MAX ? so_far.peak : -INFINITY;
            AREA(float, norms)[row] = t.hard ? 1 : sum;
            if (t.members && t.hard)
                add_member(PASS, row, so_far.label);
        }
    }
}

#endif
