/* Scores and statistics in one kernel, for few enough components that each has many candidates
 * among the rows that shared memory holds.
 *
 * A warp keeps a component in registers and reads its rows from the tile. That moves half the bytes
 * that score_candidates does for a pair, and scores no pair twice. Warps take components in any
 * order, so whatever they add to a row is an integer. */
#ifndef BMX_CUDA_TILE_CUH
#define BMX_CUDA_TILE_CUH

#include "backend/cuda/float64.cuh"

constexpr uint32_t TILE_THREADS = 1024, TILE_WARPS = TILE_THREADS / 32;
constexpr uint32_t MAX_GROUPS = 16; /* of 32 rows */
constexpr uint32_t MAX_TILE_COLUMNS = 128;
constexpr uint32_t MAX_TILE_COMPONENTS = 256; /* twice as many are faster without tiles */
constexpr float DENSITY_UNIT = 0x1p-22f; /* of the best component's; k of those fit in 32 bits */

struct alignas(8) candidate {
    uint32_t place; /* of the row in the tile, in bytes */
    float value;    /* its score, then exp(score - peak), then its responsibility */
};

/* The start of shared memory. After it come the rows, then the candidates, then [groups][k + 1]
 * words with a bit for each candidate. */
struct alignas(128) tile_head {
    int peaks[32 * MAX_GROUPS];     /* as flip_negative() gives them */
    int far_peaks[32 * MAX_GROUPS]; /* the same, of the pairs beyond t.far */
    union {
        uint32_t units[32 * MAX_GROUPS];
        float norms[32 * MAX_GROUPS];
    };
    uint16_t starts[MAX_TILE_COMPONENTS], counts[MAX_TILE_COMPONENTS];
    uint16_t order[MAX_TILE_COMPONENTS]; /* the busier first, so that warps end together */
    uint32_t group_candidates[MAX_GROUPS];
    float group_weights[MAX_GROUPS];
    uint32_t busy, quiet;
    warp_counter listed, next_scored, next_summed;
};

struct tile {
    tile_head *head;
    char *rows;
    candidate *candidates;
    uint32_t *bits;
    uint32_t pitch, first, groups;
};

/* Two warps take a group, and each a half of the components. */
FUNCTION void load_bits(CONTEXT, const tile &s, uint32_t count, uint32_t group, uint32_t half)
{
    constexpr uint32_t MOST = MAX_TILE_COMPONENTS / 64;
    const uint32_t row = s.first + min(32 * group + LANE, count - 1), each = s.pitch / 2;
    uint32_t live[MOST], total = 0;
    UNROLL
    for (uint32_t i = 0; i < MOST; i++)
        live[i] = live_candidates(PASS, row, half * each + 32 * i, AREA(float, peaks)[row]);
    UNROLL
    for (uint32_t i = 0; i < MOST; i++) {
        if (32 * i >= each)
            break;
        const uint32_t bits = transpose_bits(32 * group + LANE < count ? live[i] : 0);
        s.bits[group * s.pitch + half * each + 32 * i + LANE] = bits;
        total += __popc(bits);
    }
    total = warp_sum(total);
    if (LANE == 0)
        atomicAdd(s.head->group_candidates + group, total);
}

/* Loads `count` rows and their bits. Returns how many groups' candidates there is room for. */
template <uint32_t LANES>
FUNCTION uint32_t load_tile(CONTEXT, const tile &s, uint32_t count)
{
    constexpr uint32_t QUADS = 2 * LANES;
    const float *x = plain_rows(PASS) + min(THREAD % QUADS * 4, t.width - 4);
    for (uint32_t i = THREAD; i < count * QUADS; i += TILE_THREADS)
        __pipeline_memcpy_async(s.rows + 16 * i, x + (s.first + i / QUADS) * plain_stride(PASS),
                                16);
    __pipeline_commit();
    const uint32_t groups = ceil_div(count, 32), warp = uniform_warp();
    if (warp / 2 < groups)
        load_bits(PASS, s, count, warp / 2, warp % 2);
    if (THREAD < count) {
        s.head->peaks[THREAD] = s.head->far_peaks[THREAD] = flip_negative(__float_as_int(-FLT_MAX));
        s.head->units[THREAD] = 0;
    }
    if (THREAD == 0)
        s.head->busy = s.head->quiet = 0;
    s.head->listed.set(0);
    s.head->next_scored.set(TILE_WARPS);
    s.head->next_summed.set(TILE_WARPS);
    __pipeline_wait_prior(0);
    BARRIER();
    const uint32_t needed = running_total(LANE < groups ? s.head->group_candidates[LANE] : 0);
    return __popc(__ballot_sync(ALL_LANES, LANE < groups && needed <= t.tile_candidates));
}

/* Scores up to 32 candidates. A team takes one at each step, and each of its lanes ends with the
 * sum of one step's parts. */
template <uint32_t LANES, bool CARRY, bool WHOLE>
FUNCTION void score_some(const tile &s, const component<LANES, CARRY> &c, float constant, float far,
                         candidate *list, uint32_t count)
{
    constexpr uint32_t TEAMS = 32 / LANES;
    const uint32_t team = LANE / LANES, mine = LANE % LANES * TEAMS + team;
    float parts[LANES] = {0};
    UNROLL
    for (uint32_t step = 0; step < LANES; step++) {
        if (!WHOLE && step * TEAMS >= count)
            break;
        const uint32_t i = WHOLE ? step * TEAMS + team : min(step * TEAMS + team, count - 1);
        parts[step] = c.part(read_padded<LANES>((const float *)(s.rows + list[i].place)));
    }
    reduce_scatter<LANES, LANES / 2, 1>(parts);
    if (WHOLE || mine < count) {
        const float score = list[mine].value = score_of(constant, parts[0]);
        const uint32_t row = list[mine].place / (32 * LANES);
        const int key = flip_negative(__float_as_int(score));
        atomicMax(s.head->peaks + row, key);
        if (parts[0] > far)
            atomicMax(s.head->far_peaks + row, key);
    }
}

template <uint32_t LANES, bool CARRY>
FUNCTION void score_in_tile(CONTEXT, const tile &s, const uint16_t *halves, uint32_t j)
{
    const component<LANES, CARRY> c(PASS, j);
    const float constant = AREA(float, constants)[j];
    uint32_t bits = LANE / 2 < s.groups ? halves[2 * j] : 0;
    const uint32_t end = running_total(__popc(bits)), count = __shfl_sync(ALL_LANES, end, 31);
    const uint32_t start = s.head->listed.add(count);
    if (LANE == 0) {
        s.head->starts[j] = start;
        s.head->counts[j] = count;
    }
    candidate *list = s.candidates + start;
    for (candidate *entry = list + end; bits;) {
        const uint32_t highest = 31 - __clz(bits);
        (--entry)->place = (16 * LANE + highest) * (32 * LANES);
        bits ^= 1u << highest;
    }
    __syncwarp();
    uint32_t done = 0;
    for (; done + 32 <= count; done += 32)
        score_some<LANES, CARRY, true>(s, c, constant, t.far, list + done, 32);
    if (done < count)
        score_some<LANES, CARRY, false>(s, c, constant, t.far, list + done, count - done);
}

/* Leaves each row's peak and sum for finish_rows, and returns the tile's weight. */
template <uint32_t LANES>
FUNCTION float normalise_tile(CONTEXT, const precise *weights, const tile &s, uint32_t count)
{
    const uint32_t listed = s.head->listed.copies[0];
    if (THREAD < t.k) {
        const bool busy = s.head->counts[THREAD] * t.k > listed;
        s.head->order[busy ? atomicAdd(&s.head->busy, 1) : t.k - 1 - atomicAdd(&s.head->quiet, 1)] =
            THREAD;
    }
    for (uint32_t i = THREAD; i < listed; i += TILE_THREADS) {
        const candidate c = s.candidates[i];
        const uint32_t row = c.place / (32 * LANES);
        const float ratio = quick_exp(c.value - __int_as_float(flip_negative(s.head->peaks[row])));
        s.candidates[i].value = ratio;
        if (ratio > DENSITY_UNIT / 2)
            atomicAdd(s.head->units + row, __float2uint_rn(ratio / DENSITY_UNIT));
    }
    BARRIER();
    float weight = 0;
    if (THREAD < count) {
        const float peak = __int_as_float(flip_negative(s.head->peaks[THREAD]));
        const float sum = (float)s.head->units[THREAD] * DENSITY_UNIT;
        weight = t.weighted ? (float)weights[stored_row(PASS, s.first + THREAD)] : 1;
        const bool far = s.head->far_peaks[THREAD] == s.head->peaks[THREAD]; /* or overflowed */
        s.head->norms[THREAD] = far ? 0 : weight / sum;
        if (far) {
            mark_far(PASS, s.first + THREAD);
        } else {
            AREA(float, peaks)[s.first + THREAD] = peak;
            AREA(float, norms)[s.first + THREAD] = sum;
        }
    }
    weight = sum_over_lanes<32>(weight);
    if (LANE == 0 && WARP < MAX_GROUPS) {
        s.head->group_weights[WARP] = weight;
        s.head->group_candidates[WARP] = 0;
    }
    BARRIER();
    return sum_over_lanes<MAX_GROUPS>(s.head->group_weights[LANE % MAX_GROUPS]);
}

/* Turns the list's values into responsibilities, and drops those under `least` and others that sum
 * to at most `spare`. Returns how many are left. It drops all under 8 spare / count if their sum
 * allows, as it mostly does, and otherwise all under spare / count. */
template <uint32_t LANES>
FUNCTION uint32_t keep_responsible(const tile &s, candidate *list, uint32_t count, float spare,
                                   float least)
{
    constexpr float EACH = 16, HIGH = 8 * EACH; /* in units where `spare` is EACH for each entry */
    const float scale = __fdividef(EACH * (float)count, spare);
    uint32_t kept = 0;
    UNROLL_BY(1)
    for (uint32_t done = 0; done < count; done += 32) {
        const bool present = done + LANE < count;
        candidate c = list[min(done + LANE, count - 1)];
        c.value *= s.head->norms[c.place / (32 * LANES)];
        const float size = c.value * scale;
        const uint32_t lost = warp_sum(present && size < HIGH ? __float2uint_ru(size) : 0);
        const bool keeps =
            present && c.value >= least &&
            !(size < (lost <= (uint32_t)EACH * min(count - done, 32u) ? HIGH : EACH));
        const uint32_t all = __ballot_sync(ALL_LANES, keeps);
        __syncwarp();
        if (keeps)
            list[kept + __popc(all & ((1u << LANE) - 1))] = c;
        kept += __popc(all);
    }
    __syncwarp();
    return kept;
}

/* Here a thread takes four columns. Barriers order the additions to a record. */
template <uint32_t LANES>
FUNCTION void sum_in_tile(CONTEXT, const tile &s, uint32_t j, float weight, float *records)
{
    constexpr uint32_t QUADS = 2 * LANES, TEAMS = 32 / QUADS;
    const uint32_t quad = LANE % QUADS;
    float centre[4], x[4], sums[BMX_DIAGONAL_COUNT] = {0}, total = 0;
    split(centre, QUAD(AREA(float, centres) + (j * QUADS + quad) * 4));
    candidate *list = s.candidates + s.head->starts[j];
    const uint32_t count = keep_responsible<LANES>(
        s, list, s.head->counts[j], weight * quick_exp(-AREA(float, cuts)[j]), t.least_resp);
    if (count == 0)
        return;
    const char *column = s.rows + 16 * quad;
    const auto add = [&](candidate c) {
        split(x, QUAD(column + c.place));
        UNROLL
        for (uint32_t a = 0; a < 4; a++) {
            const float e = x[a] - centre[a], part = c.value * e;
            sums[a] = fmaf(part, e, sums[a]);
            sums[BMX_DIAGONAL_FIRST + a] += part;
        }
        total += c.value;
    };
    const candidate *entry = list + LANE / QUADS, *end = list + count;
    UNROLL_BY(1)
    for (uint32_t left = count; left >= 4 * TEAMS; left -= 4 * TEAMS, entry += 4 * TEAMS) {
        UNROLL
        for (uint32_t step = 0; step < 4; step++)
            add(entry[step * TEAMS]);
    }
    UNROLL_BY(1)
    for (; entry < end; entry += TEAMS)
        add(*entry);

    reduce_scatter<BMX_DIAGONAL_COUNT, 16, QUADS>(sums);
    UNROLL
    for (uint32_t reach = QUADS; reach < 32; reach *= 2)
        total += __shfl_xor_sync(ALL_LANES, total, reach);
    constexpr uint32_t EACH = BMX_DIAGONAL_COUNT / TEAMS;
    float *record = records + j * t.record;
    if (quad < t.tiles) {
        UNROLL
        for (uint32_t v = 0; v < EACH; v++)
            atomicAdd(record + ((LANE / QUADS * EACH + v) * t.tiles + quad), sums[v]);
    }
    if (LANE == 0)
        atomicAdd(record + (t.record - 1), total);
}

/* A block takes one segment, a tile at a time. */
template <uint32_t LANES, bool CARRY>
static __global__ __launch_bounds__(TILE_THREADS, 1) void score_and_sum(ARGUMENTS)
{
    DYNAMIC_SHARED(tile_head, head);
    tile s = {head, (char *)(head + 1)};
    s.candidates = (candidate *)(s.rows + t.tile_rows * 32 * LANES);
    s.bits = (uint32_t *)(s.candidates + t.tile_candidates);
    s.pitch = padded_components(t.k) + 1;
    float *records = AREA(float, partials) + (uint64_t)BLOCK * t.k * t.record;
    for (uint32_t i = THREAD; i < t.k * t.record; i += TILE_THREADS)
        records[i] = 0;
    if (THREAD < MAX_GROUPS)
        head->group_candidates[THREAD] = 0;
    if (THREAD < t.k)
        head->order[THREAD] = THREAD;

    const uint32_t end = min((BLOCK + 1) * t.segment, t.n);
    for (s.first = BLOCK * t.segment; s.first < end; s.first += 32 * s.groups) {
        BARRIER();
        s.groups = load_tile<LANES>(PASS, s, min(t.tile_rows, end - s.first));
        const uint32_t count = min(32 * s.groups, end - s.first), ahead = s.first + count + THREAD;
        if (THREAD < t.tile_rows && ahead < end) {
            prefetch_row(PASS, ahead);
            PREFETCH(AREA(uint32_t, words) + ahead * (s.pitch / 16));
        }
        const uint16_t *halves = (const uint16_t *)(s.bits + LANE / 2 * s.pitch) + LANE % 2;
        for (uint32_t i = uniform_warp(); i < t.k; i = head->next_scored.add(1))
            score_in_tile<LANES, CARRY>(PASS, s, halves, head->order[i]);
        BARRIER();
        const float weight = normalise_tile<LANES>(PASS, weights, s, count);
        for (uint32_t i = uniform_warp(); i < t.k; i = head->next_summed.add(1))
            sum_in_tile<LANES>(PASS, s, head->order[i], weight, records);
    }
}

#endif
