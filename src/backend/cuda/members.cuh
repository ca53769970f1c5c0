/* Each component's statistics, from the rows that `members` gives it. */
#ifndef BMX_CUDA_MEMBERS_CUH
#define BMX_CUDA_MEMBERS_CUH

#include "backend/cuda/pairs.cuh"

constexpr uint32_t SUM_WARPS = 20, SUM_COMPONENTS = 256; /* of a block, at most */
constexpr uint32_t MAX_SEGMENT = 4 * ROUND;
constexpr uint32_t FEW_MEMBERS = 64; /* rows this scattered are seldom in cache */

/* The second moments of a thread's eight columns, their first moments, and the count. */
constexpr uint32_t OCTET_SUMS = 2 * 8 + 1;

template <uint32_t LANES, bool CARRY>
FUNCTION void sum_listed(CONTEXT, uint32_t j, uint32_t first, const uint16_t *list, uint32_t count,
                         float sums[OCTET_SUMS])
{
    constexpr uint32_t TEAMS = 32 / LANES;
    if (count <= FEW_MEMBERS)
        for (uint32_t i = LANE; i < count; i += 32)
            prefetch_row(PASS, first + list[i]);
    const component<LANES, CARRY> c(PASS, j);
    const octet centre = read_padded<LANES>(AREA(float, centres) + j * 8 * LANES);
    const float constant = AREA(float, constants)[j];
    const float *peaks = AREA(float, peaks) + first, *norms = AREA(float, norms) + first;
    const row_reader<LANES> reader(PASS, first);
    const uint16_t *entry = list + LANE / LANES;
    uint32_t row = *entry;
    octet next = reader[row];
    UNROLL_BY(2)
    for (uint32_t done = 0; done < count; done += TEAMS) {
        const octet x = next;
        const float peak = peaks[row], norm = norms[row];
        row = entry[done + TEAMS];
        next = reader[row];
        const float weighted = quick_exp(fmaf(-0.5f, c.distance(x), constant) - peak) * norm;
        const float resp = LANE / LANES < count - done && weighted >= t.least_resp ? weighted : 0;
        UNROLL
        for (uint32_t a = 0; a < 8; a++) {
            const float e = x.v[a] - centre.v[a], part = resp * e;
            sums[a] = fmaf(part, e, sums[a]);
            sums[8 + a] += part;
        }
        sums[16] += resp;
    }
}

template <uint32_t LANES, bool CARRY>
FUNCTION void sum_component(CONTEXT, uint32_t j, uint32_t segment, uint16_t *list)
{
    const uint32_t lane = LANE, first = segment * t.segment;
    const uint32_t length = min(t.segment, t.n - first);
    uint32_t bits[MAX_SEGMENT / ROUND];
    UNROLL
    for (uint32_t r = 0; r < MAX_SEGMENT / ROUND; r++) {
        const uint32_t place = r * ROUND + 32 * lane, tile = (first + place) / BAND_ROWS;
        bits[r] = place < length
                      ? AREA(uint32_t, members)[(tile * t.k + j) * BAND_WORDS + lane % BAND_WORDS]
                      : 0;
    }
    float sums[OCTET_SUMS] = {0};
    for (uint32_t start = 0; start < length;) {
        /* The list takes as many rounds as it has room for. */
        uint32_t count = 0;
        for (; start < length; start += ROUND) {
            const uint32_t longer = list_bits(list, count, bits[0], start);
            if (longer > ROUND)
                break;
            count = longer;
            UNROLL
            for (uint32_t r = 1; r < MAX_SEGMENT / ROUND; r++)
                bits[r - 1] = bits[r];
        }
        if (count)
            sum_listed<LANES, CARRY>(PASS, j, first, list, count, sums);
    }

    float *record = AREA(float, partials) + ((uint64_t)segment * t.k + j) * t.record;
    UNROLL
    for (uint32_t v = 0; v < OCTET_SUMS; v++) {
        UNROLL
        for (uint32_t reach = LANES; reach < 32; reach *= 2)
            sums[v] += __shfl_xor_sync(ALL_LANES, sums[v], reach);
        const uint32_t tile = lane + v % 8 / 4 * LANES;
        if (lane < (v < 16 ? LANES : 1) && tile < t.tiles)
            record[(v / 8 * BMX_DIAGONAL_TILE + v % 4) * t.tiles + tile] = sums[v];
    }
}

/* A block takes one segment, which then stays in its multiprocessor's cache, and each warp takes
 * the next component when it is free. */
template <uint32_t LANES, bool CARRY>
static __global__ __launch_bounds__(32 * SUM_WARPS, 1) void sum_members(ARGUMENTS)
{
    SHARED uint16_t lists[SUM_WARPS][ROUND + 32];
    SHARED warp_counter next;
    const uint32_t slices = ceil_div(t.k, t.together), base = BLOCK % slices * t.together;
    next.set(base + SUM_WARPS);
    BARRIER();
    for (uint32_t j = base + uniform_warp(); j < min(base + t.together, t.k);) {
        sum_component<LANES, CARRY>(PASS, j, BLOCK / slices, lists[THREAD / 32]);
        j = next.add(1);
    }
}

#endif
