/* Exact scores and statistics for the pairs of row and component that the bounds have left.
 *
 * A team of LANES threads takes a pair, eight columns each. Both kernels score with the same
 * operations in the same order, so the second finds the very scores that the first normalised. */
#ifndef BMX_CUDA_SPARSE_CUH
#define BMX_CUDA_SPARSE_CUH

#include "backend/cuda/screen.cuh"

constexpr uint32_t SCORE_WARPS = 8, SCORE_ROWS = 8;      /* of a block, and of a warp */
constexpr uint32_t SUM_WARPS = 20, SUM_COMPONENTS = 256; /* of a block */
constexpr uint32_t ROUND = 1024;                         /* rows whose bits a warp reads at once */
constexpr uint32_t MAX_SEGMENT = 4 * ROUND;

/* A thread's columns: two quads, placed so that a team's loads are contiguous. */
struct octet {
    float v[8];
};

FUNCTION octet read_octet(const float *low, const float *high)
{
    octet o;
    split(o.v, QUAD(low));
    split(o.v + 4, QUAD(high));
    return o;
}

template <uint32_t LANES>
FUNCTION octet read_padded(const float *array)
{
    return read_octet(array + THREAD % LANES * 4, array + (LANES + THREAD % LANES) * 4);
}

/* A thread's place in the rows. Columns past the width meet zero parameters, so for them any finite
 * value will do. */
template <uint32_t LANES>
struct row_reader {
    const char *low, *high;
    uint32_t step;

    __device__ row_reader(CONTEXT, uint32_t first)
    {
        const float *x = plain_rows(PASS) + first * plain_stride(PASS);
        low = (const char *)(x + min(THREAD % LANES * 4, t.width - 4));
        high = (const char *)(x + min((LANES + THREAD % LANES) * 4, t.width - 4));
        step = (uint32_t)plain_stride(PASS) * sizeof(float);
    }

    __device__ octet operator[](uint32_t row) const
    {
        return read_octet((const float *)(low + (uint64_t)row * step),
                          (const float *)(high + (uint64_t)row * step));
    }
};

template <uint32_t LANES, bool CARRY>
struct component {
    octet scale, shift, remainder;

    __device__ component(CONTEXT, uint32_t j)
    {
        const float *parameters = AREA(float, parameters) + (uint64_t)j * (3 * 8 * LANES);
        scale = read_padded<LANES>(parameters);
        shift = read_padded<LANES>(parameters + 8 * LANES);
        if (CARRY)
            remainder = read_padded<LANES>(parameters + 16 * LANES);
    }

    /* This thread's part of the squared distance. */
    __device__ float part(const octet &x) const
    {
        float q = 0;
        UNROLL
        for (uint32_t c = 0; c < 8; c++) {
            float z = whitened(x.v[c], scale.v[c], shift.v[c]);
            if (CARRY)
                z -= remainder.v[c];
            q = fmaf(z, z, q);
        }
        return q;
    }

    __device__ float distance(const octet &x) const
    {
        return sum_over_lanes<LANES>(part(x));
    }
};

/* Lists `start` plus the place of each of the warp's bits from list[count] on, and returns the new
 * count; or does nothing and returns more than ROUND. A few valid entries follow the last. */
FUNCTION uint32_t list_bits(uint16_t *list, uint32_t count, uint32_t bits, uint32_t start)
{
    const uint32_t end = running_total(__popc(bits));

    const uint32_t total = count + __shfl_sync(ALL_LANES, end, 31);
    if (total > ROUND)
        return total;
    __syncwarp();
    for (uint16_t *place = list + count + end; bits;) {
        const uint32_t highest = 31 - __clz(bits);
        *--place = start + 32 * LANE + highest;
        bits ^= 1u << highest;
    }
    list[total + LANE] = 0;
    __syncwarp();
    return total;
}

/* The warp's number, in a way that tells the compiler that all its lanes agree. */
FUNCTION uint32_t uniform_warp()
{
    return __shfl_sync(ALL_LANES, WARP, 0);
}

/* A count in shared memory that whole warps add to. It has a copy for each lane, because one lane's
 * atomic addition compiles to a dozen instructions. */
struct warp_counter {
    uint32_t copies[32];

    /* For the whole block. */
    __device__ void set(uint32_t value)
    {
        if (THREAD < 32)
            copies[THREAD] = value;
    }

    /* Returns what it held. */
    __device__ uint32_t add(uint32_t amount)
    {
        return __shfl_sync(ALL_LANES, atomicAdd(copies + LANE, amount), 0);
    }
};

/* Floats and the integers that sort as they do. */
FUNCTION int flip_negative(int bits)
{
    return bits < 0 ? bits ^ 0x7fffffff : bits;
}

FUNCTION void add_member(CONTEXT, uint32_t row, uint32_t j)
{
    atomicOr(AREA(uint32_t, members) + (row / TILE_ROWS * t.k + j) * TILE_WORDS +
                 row % TILE_ROWS / 32,
             1u << row % 32);
}

/* A row's running log-sum-exp. Each lane has a part of the sum. */
struct tally {
    float peak, sum;
    uint32_t label;
};

/* Scores the first `count` listed components, 32 at most. They are numbered from `base`. */
template <uint32_t LANES, bool CARRY>
FUNCTION void score_listed(CONTEXT, uint32_t row, const octet &x, float bound, uint32_t base,
                           const uint16_t *list, uint32_t count, tally *so_far)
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

FUNCTION uint32_t live_bits(uint32_t word, float bound)
{
    return __half2float(__ushort_as_half(word >> 16)) < bound ? 0 : word & 0xffff;
}

/* A bit for each of the row's candidates among the 32 components from `base` on, which may be past
 * the last. */
FUNCTION uint32_t live_candidates(CONTEXT, uint32_t row, uint32_t base, float bound)
{
    const uint32_t pairs = padded_components(t.k) / 32, left = t.k - min(base, t.k);
    const uint2 words = AREA(uint2, words)[row * pairs + min(base / 32, pairs - 1)];
    return (live_bits(words.x, bound) | live_bits(words.y, bound) << 16) &
           (left < 32 ? (1u << left) - 1 : ~0u);
}

/* Entries in a warp's list of candidates. */
static __host__ __device__ uint32_t candidate_room(uint32_t k)
{
    return min(padded_components(k), ROUND) + 32;
}

/* One warp takes one row at a time. */
template <uint32_t LANES, bool CARRY>
static __global__ __launch_bounds__(32 * SCORE_WARPS, 5) void score_candidates(ARGUMENTS)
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
        for (uint32_t base = 0; base < t.k; base += ROUND) {
            const uint32_t bits = live_candidates(PASS, row, base + 32 * lane, bound);

            const uint32_t count = list_bits(list, 0, bits, 0);
            for (uint32_t done = 0; done < count; done += 32)
                score_listed<LANES, CARRY>(PASS, row, x, bound, base, list + done, count - done,
                                           &so_far);
        }
        const float sum = sum_over_lanes<32>(so_far.sum);
        if (lane == 0) {
            AREA(float, peaks)[row] = so_far.peak > -FLT_MAX ? so_far.peak : -INFINITY;
            AREA(float, norms)[row] = t.hard ? 1 : sum;
            if (t.labels)
                AREA(int64_t, labels)[row] = so_far.label;
            if (t.members && t.hard)
                add_member(PASS, row, so_far.label);
        }
    }
}

/* sums[] is the second moments of the thread's columns, their first moments, and the count. */
template <uint32_t LANES, bool CARRY>
FUNCTION void sum_listed(CONTEXT, uint32_t j, uint32_t first, const uint16_t *list, uint32_t count,
                         float sums[17])
{
    constexpr uint32_t TEAMS = 32 / LANES;
    if (count <= 64) /* rows this scattered are seldom in cache */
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
        const float share = LANE / LANES < count - done && weighted >= t.least_share ? weighted : 0;
        UNROLL
        for (uint32_t a = 0; a < 8; a++) {
            const float e = x.v[a] - centre.v[a], part = share * e;
            sums[a] = fmaf(part, e, sums[a]);
            sums[8 + a] += part;
        }
        sums[16] += share;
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
        const uint32_t place = r * ROUND + 32 * lane, tile = (first + place) / TILE_ROWS;
        bits[r] = place < length
                      ? AREA(uint32_t, members)[(tile * t.k + j) * TILE_WORDS + lane % TILE_WORDS]
                      : 0;
    }
    float sums[17] = {0};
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
    for (uint32_t v = 0; v < 17; v++) {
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
    const uint32_t slices = ceil_div(t.k, SUM_COMPONENTS), base = BLOCK % slices * SUM_COMPONENTS;
    next.set(base + SUM_WARPS);
    BARRIER();
    for (uint32_t j = base + uniform_warp(); j < min(base + SUM_COMPONENTS, t.k);) {
        sum_component<LANES, CARRY>(PASS, j, BLOCK / slices, lists[THREAD / 32]);
        j = next.add(1);
    }
}

#endif
