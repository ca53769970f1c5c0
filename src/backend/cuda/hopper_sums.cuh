/* What sum_matrix does, on Hopper's float64 tensor cores. Include it after kernels/sum.cl.
 *
 * With e = sqrt(responsibility) (x - centre) in the rows of E, the second moments are E'E. That is
 * cut into squares of 8 EACH columns a side. A thread reads EACH adjacent columns of a row straight
 * into the operands, whose order of columns is only undone when the record is written. The sums are
 * float64, so a segment may be of any length. */
#ifndef BMX_CUDA_HOPPER_SUMS_CUH
#define BMX_CUDA_HOPPER_SUMS_CUH

#include "backend/cuda/float64_tiles.cuh"

constexpr uint32_t WAITING = 512; /* a list no longer than this waits for the next LISTED rows */

/* A component's rows, numbered from `first`, and the square roots of their responsibilities. */
struct member_list {
    uint32_t first, length;
    uint16_t *places;
    real *roots;
};

template <uint32_t EACH>
struct alignas(EACH == 2 ? sizeof(real2) : sizeof(real4)) columns_of {
    real v[EACH];
};

/* A thread's part of a square's sums. The first moments are those of the square's rows. */
template <uint32_t EACH>
struct square_sums {
    double second[EACH / 2][EACH][4];
    real first[EACH], count;
};

/* The block's. After each row's second moments comes its first moment. */
template <uint32_t EACH>
struct square_totals {
    real moments[8 * EACH][8 * EACH + 1], count;
};

/* A thread's operands for some products of eight rows, of which it has two. */
template <uint32_t EACH>
struct listed_values {
    static constexpr uint32_t PRODUCTS = EACH == 2 ? 2 : 1;
    columns_of<EACH> down[2 * PRODUCTS], across[2 * PRODUCTS];
    real roots[2 * PRODUCTS];
};

/* The warps deal out the list. On the diagonal, tiles that others mirror are left out. */
template <uint32_t EACH, bool ON_DIAGONAL>
FUNCTION void sum_square(CONTEXT, uint32_t j, member_list list, uint32_t down, uint32_t across,
                         square_sums<EACH> &sums)
{
    using columns = columns_of<EACH>;
    constexpr uint32_t PRODUCTS = listed_values<EACH>::PRODUCTS, STEP = 8 * PRODUCTS * BMX_WARPS;
    /* Sums of columns past the width are never read. */
    const uint32_t down_column = min((8 * down + LANE / 4) * EACH, t.width - EACH);
    const uint32_t across_column = min((8 * across + LANE / 4) * EACH, t.width - EACH);
    const real *centre = AREA(real, centres) + (uint64_t)j * t.padded;
    const columns down_centre = *(const columns *)(centre + down_column);
    const columns across_centre = *(const columns *)(centre + across_column);
    const uint64_t stride = plain_stride(PASS);
    const real *x = plain_rows(PASS) + list.first * stride;
    const auto read = [&](uint32_t start) {
        listed_values<EACH> values;
        UNROLL
        for (uint32_t r = 0; r < 2 * PRODUCTS; r++) {
            const uint32_t i = start + 4 * r + LANE % 4;
            const real *row = x + list.places[min(i, list.length - 1)] * stride;
            values.roots[r] = i < list.length ? list.roots[i] : 0;
            values.down[r] = *(const columns *)(row + down_column);
            if (!ON_DIAGONAL)
                values.across[r] = *(const columns *)(row + across_column);
        }
        return values;
    };
    listed_values<EACH> next = read(8 * PRODUCTS * WARP);
    UNROLL_BY(1)
    for (uint32_t start = 8 * PRODUCTS * WARP; start < list.length; start += STEP) {
        double a[PRODUCTS][EACH][2], b[PRODUCTS][EACH][2];
        real roots[2 * PRODUCTS], e[2 * PRODUCTS][EACH], f[2 * PRODUCTS][EACH];
        UNROLL
        for (uint32_t i = 0; i < 2 * PRODUCTS * EACH; i++) {
            const uint32_t r = i / EACH, c = i % EACH;
            roots[r] = next.roots[r];
            e[r][c] = roots[r] * (next.down[r].v[c] - down_centre.v[c]);
            f[r][c] = ON_DIAGONAL ? e[r][c] : roots[r] * (next.across[r].v[c] - across_centre.v[c]);
        }
        next = read(start + STEP);
        UNROLL
        for (uint32_t i = 0; i < 2 * PRODUCTS * EACH; i++) {
            const uint32_t r = i / EACH, c = i % EACH;
            sums.first[c] = fma(roots[r], e[r][c], sums.first[c]);
            sums.count = c ? sums.count : fma(roots[r], roots[r], sums.count);
            a[r / 2][c][r % 2] = e[r][c];
            b[r / 2][c][r % 2] = f[r][c];
        }
        UNROLL
        for (uint32_t i = 0; i < PRODUCTS * EACH / 2 * EACH; i++) {
            const uint32_t s = i / (EACH / 2 * EACH), p = i / EACH % (EACH / 2), q = i % EACH;
            const double pair[4] = {a[s][2 * p][0], a[s][2 * p + 1][0], a[s][2 * p][1],
                                    a[s][2 * p + 1][1]};
            if (!ON_DIAGONAL || q <= 2 * p + 1)
                multiply_tile(sums.second[p][q], pair, b[s][q]);
        }
    }
}

/* Leaves the sum of the four warps' parts as that of the two `totals`. */
template <uint32_t EACH>
FUNCTION void add_up_square(square_sums<EACH> &sums, square_totals<EACH> totals[2])
{
    const auto over_quad = [](real &value) {
        value += __shfl_xor_sync(~0u, value, 1);
        value += __shfl_xor_sync(~0u, value, 2);
    };
    over_quad(sums.count);
    UNROLL
    for (uint32_t c = 0; c < EACH; c++)
        over_quad(sums.first[c]);
    square_totals<EACH> &to = totals[WARP % 2];
    UNROLL
    for (uint32_t turn = 0; turn < 2; turn++) {
        const auto put = [&](real &place, real value) { place = turn ? place + value : value; };
        BARRIER();
        if (WARP / 2 != turn)
            continue;
        UNROLL
        for (uint32_t i = 0; i < 2 * EACH * EACH; i++) {
            const uint32_t c = i / (2 * EACH), q = i / 2 % EACH, odd = i % 2;
            real *line = to.moments[LANE / 4 * EACH + c];
            put(line[(LANE % 4 * 2 + odd) * EACH + q],
                (real)sums.second[c / 2][q][c % 2 * 2 + odd]);
            if (i % (2 * EACH) == 0 && LANE % 4 == 0)
                put(line[8 * EACH], sums.first[c]);
        }
        if (LANE == 0)
            put(to.count, sums.count);
    }
    BARRIER();
}

/* Writes a square's tiles to the record, or if it is not `fresh` adds them. */
template <uint32_t EACH>
FUNCTION void put_square(CONTEXT, real *record, uint32_t down, uint32_t across,
                         const square_totals<EACH> totals[2], bool fresh)
{
    constexpr uint32_t LINE = EACH * BMX_MATRIX_COUNT; /* the values of a line of its tiles */
    UNROLL
    for (uint32_t first = 0; first < LINE; first += BMX_THREADS) {
        const uint32_t i = first + THREAD, tile = i / BMX_MATRIX_COUNT, v = i % BMX_MATRIX_COUNT;
        const bool second = v < BMX_MATRIX_FIRST;
        const uint32_t a = second ? v / 8 : v % 8, b = second ? 8 * tile + v % 8 : 8 * EACH;
        const bool mirrored = second && down == across && a % EACH < b % EACH;
        UNROLL
        for (uint32_t line = 0; line < EACH; line++) {
            const uint32_t tile_down = down * EACH + line;
            if (i >= LINE || tile_down * BMX_MATRIX_TILE >= t.d || across * EACH + tile > tile_down)
                continue;
            const uint32_t row = mirrored ? b : 8 * line + a, column = mirrored ? 8 * line + a : b;
            const real sum = totals[0].moments[row][column] + totals[1].moments[row][column];
            real &to =
                record[(tile_down * (tile_down + 1) / 2 + across * EACH) * BMX_MATRIX_COUNT + i];
            to = fresh ? sum : to + sum;
        }
    }
    real *count = record + BMX_MATRIX_COUNT * t.tiles;
    if (THREAD == 0 && down == 0)
        *count = (fresh ? 0 : *count) + (totals[0].count + totals[1].count);
}

/* A block takes one component, one segment, and up to BMX_SUMMED_SQUARES. */
template <uint32_t EACH>
FUNCTION void sum_squares(CONTEXT)
{
    SHARED uint16_t places[WAITING + LISTED];
    SHARED real roots[WAITING + LISTED];
    SHARED uint32_t counts[2 * BMX_THREADS];
    SHARED square_totals<EACH> totals[2];
    const uint32_t side = EACH == 2 ? 1 : ceil_div(t.d, 8 * EACH), squares = side * (side + 1) / 2;
    const uint32_t parts = ceil_div(squares, BMX_SUMMED_SQUARES);
    const uint32_t j = BLOCK % t.k, base = BLOCK / t.k % parts * BMX_SUMMED_SQUARES;
    const uint32_t segment = BLOCK / t.k / parts, end = min((segment + 1) * t.segment, t.n);
    member_list list = {segment * t.segment, 0, places, roots};
    bool fresh = true;
    for (uint32_t row = list.first + LISTED + THREAD * (CACHE_LINE / sizeof(real)); row < end;
         row += BMX_THREADS * (CACHE_LINE / sizeof(real)))
        PREFETCH(&SCORE(j));

    for (uint32_t first = list.first; first < end; first += LISTED) {
        const uint32_t start = list.length;
        list.length += list_rows(PASS, j, first, places + start, roots + start, counts);
        for (uint32_t i = start + THREAD; i < list.length; i += BMX_THREADS) {
            places[i] += first - list.first;
            roots[i] = sqrt(roots[i]);
        }
        if (list.length <= WAITING && first + LISTED < end)
            continue;
        BARRIER();
        uint32_t down = 0, across = base;
        for (uint32_t i = base; i < min(base + BMX_SUMMED_SQUARES, squares); i++, across++) {
            while (across > down)
                across -= ++down;
            square_sums<EACH> sums = {};
            if (list.length && (EACH == 2 || across == down))
                sum_square<EACH, true>(PASS, j, list, down, across, sums);
            else if (list.length)
                sum_square<EACH, false>(PASS, j, list, down, across, sums);
            add_up_square(sums, totals);
            put_square(PASS, record_of(PASS, segment, j), down, across, totals, fresh);
        }
        fresh = false;
        list.length = 0;
    }
}

KERNEL_FITTING(7) sum_one_square(ARGUMENTS)
{
    sum_squares<BMX_PANEL / 8>(PASS);
}

KERNEL_FITTING(3) sum_many_squares(ARGUMENTS)
{
    sum_squares<BMX_SUMMED_SIDE / 8>(PASS);
}

#endif
