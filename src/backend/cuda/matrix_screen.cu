/* The screen for triangular factors.
 *
 * The whitened row is z = A u + b, for A the factor over the features' scales. In float16, with
 * unit roundoff e, A u errs by at most 2e |A| |u| in each entry. So |z| is known to within 2e N
 * |u|, for N any bound on the spectral norm of |A|, and that bounds the score on both sides. The
 * upper bounds, raised by their cuts, fill the table of scores until the candidates' own scores
 * replace them. */
#include "backend/cuda/count.cuh"
#include "backend/cuda/features.cuh"

constexpr uint32_t MAX_SIDE = BMX_THREADS / BMX_PANEL; /* squares across a factor */
constexpr uint32_t BLOCK_COMPONENTS = 32, MOST_STAGED = 4, MIN_COMPONENTS = 16;
constexpr float CANDIDATE_COST = 2.5;    /* in dense scores */
constexpr float SCORE_MARGIN = 0.125;    /* nats, and */
constexpr float LENGTH_MARGIN = 0x1p-14; /* a fraction of |z|, for float32's roundings */

/* After a component's squares of A and its b, which are both multiplied by a power of two. */
struct alignas(16) matrix_terms {
    float inverse;       /* of that power */
    float slope, offset; /* |z| errs by at most slope |u| + offset */
    float unused;
};

/* A component's coefficients, in 16-byte units. */
static __host__ __device__ constexpr uint32_t matrix_size(uint32_t side)
{
    return side * (side + 1) / 2 * 32 + side * 4 + 1;
}

/* One block writes one component's coefficients. A thread first takes a row and a column of A. */
KERNEL scale_matrices(ARGUMENTS)
{
    SHARED double room[BMX_THREADS], inverses[BMX_THREADS], offsets[BMX_THREADS],
        sums[2][BMX_THREADS];
    const uint32_t side = t.padded / BMX_PANEL, own = THREAD, j = BLOCK;
    const auto factor = [&](uint32_t row, uint32_t c) -> double {
        return square_at(PASS, j, row, c)[c % BMX_PANEL * BMX_PANEL + row % BMX_PANEL];
    };
    const bool present = own < t.d;
    const double scale = present ? AREA(float, scaling)[t.padded + own] : 0;
    inverses[own] = present ? 1 / scale : 0;
    offsets[own] = present ? (double)AREA(float, scaling)[own] -
                                 square_at(PASS, j, own, own)[BMX_SQUARE_MEANS + own % BMX_PANEL]
                           : 0;
    BARRIER();
    double bias = present ? square_at(PASS, j, own, 0)[BMX_SQUARE_BIAS + own % BMX_PANEL] : 0;
    double along = 0, down = 0, squares = 0;
    for (uint32_t i = 0; present && i <= own; i++) {
        const double entry = factor(own, i) * inverses[i];
        along += fabs(entry);
        squares += entry * entry;
        bias += factor(own, i) * offsets[i];
    }
    for (uint32_t i = own; i < t.d; i++)
        down += fabs(factor(i, own) * inverses[own]);
    sums[0][own] = along;
    sums[1][own] = down;
    squares = fold(room, squares, 1);
    const double mean_square = fold(room, offsets[own] * scale * offsets[own] * scale, 1);
    for (uint32_t i = 0; i < BMX_THREADS; i++) {
        along = fmax(along, sums[0][i]);
        down = fmax(down, sums[1][i]);
    }
    const double norm = sqrt(fmin(squares, along * down)), power = ldexp(1.0, 13 - ilogb(norm));

    uint4 *to = AREA(uint4, coefficients) + (uint64_t)j * matrix_size(side);
    for (uint32_t top = 0; top < t.padded; top += BMX_PANEL) {
        for (uint32_t left = 0; left <= top; left += BMX_PANEL, to += 32) {
            const uint32_t row = top + own % 4 / 2 * 8 + own / 16,
                           c = left + own / 4 % 4 * 4 + own % 2 * 2;
            ((uint32_t *)to)[own] = to_float16s(factor(row, c) * inverses[c] * power,
                                                factor(row, c + 1) * inverses[c + 1] * power);
        }
    }
    if (own < t.padded)
        ((float *)to)[own / 16 * 16 + own % 8 / 2 * 4 + own % 16 / 8 * 2 + own % 2] = bias * power;
    /* The offset is for b and the float32 factor, whose errors grow with the mean's features. */
    if (own == 0)
        *(matrix_terms *)(to + 4 * side) = {(float)(1 / power),
                                            (float)(2 * roundoff(t.padded) * norm),
                                            (float)(0x1p-17 * norm * (sqrt(mean_square) + 1))};
}

/* The squared length of z, times its power of two, for the thread's row of the warp's 32. */
template <uint32_t SIDE>
FUNCTION float whitened_square(const uint32_t u[SIDE][2][4], const uint4 *matrix)
{
    const real4 *biases = (const real4 *)(matrix + SIDE * (SIDE + 1) / 2 * 32) + LANE % 4;
    float squares[4] = {0};
    UNROLL
    for (uint32_t down = 0; down < SIDE; down++) {
        float z[2][2][4], bias[4];
        split(bias, biases[4 * down]);
        UNROLL
        for (uint32_t i = 0; i < 16; i++)
            z[i / 8][i / 4 % 2][i % 4] = bias[i / 4 % 2 * 2 + i % 2];
        UNROLL
        for (uint32_t across = 0; across <= down; across++) {
            const uint4 b = matrix[(down * (down + 1) / 2 + across) * 32 + LANE];
            multiply_tile(z[0][0], u[across][0], b.x, b.y);
            multiply_tile(z[1][0], u[across][1], b.x, b.y);
            multiply_tile(z[0][1], u[across][0], b.z, b.w);
            multiply_tile(z[1][1], u[across][1], b.z, b.w);
        }
        UNROLL
        for (uint32_t i = 0; i < 16; i++) {
            const float value = z[i / 8][i / 4 % 2][i % 4];
            squares[i / 8 * 2 + i % 4 / 2] = fmaf(value, value, squares[i / 8 * 2 + i % 4 / 2]);
        }
    }
    reduce_scatter<4, 2, 1>(squares);
    return squares[0];
}

/* A block takes a band and BLOCK_COMPONENTS. A NaN leaves the constant as the upper bound. */
template <uint32_t SIDE>
static __global__ __launch_bounds__(BAND_ROWS, 2) void bound_matrix_scores(ARGUMENTS)
{
    constexpr uint32_t STAGED = SIDE <= 4 ? MOST_STAGED : 1, SIZE = matrix_size(SIDE);
    SHARED uint4 stages[2][STAGED * SIZE];
    const uint32_t groups = ceil_div(t.k, BLOCK_COMPONENTS),
                   base = BLOCK % groups * BLOCK_COMPONENTS;
    const uint32_t first = BLOCK / groups * BAND_ROWS + WARP * 32 + LANE / 4;
    const uint32_t row = first + LANE % 4 * 8, end = min(base + BLOCK_COMPONENTS, t.k);
    const uint4 *coefficients = AREA(uint4, coefficients);
    start_copy<STAGED * SIZE>(stages[0], coefficients + (uint64_t)base * SIZE);
    uint32_t u[SIDE][2][4];
    float squares[4] = {0}, bound = -FLT_MAX;
    load_features<SIDE>(PASS, first, MAX_HALF, u, squares);
    reduce_scatter<4, 2, 1>(squares);
    const float row_length = sqrtf(squares[0]);

    for (uint32_t j = base; j < end; j++) {
        if (j % STAGED == 0) {
            __pipeline_wait_prior(0);
            BARRIER();
            if (j + STAGED < end)
                start_copy<STAGED * SIZE>(stages[(j / STAGED + 1) % 2],
                                          coefficients + (uint64_t)(j + STAGED) * SIZE);
        }
        const float constant = AREA(float, constants)[j], cut = AREA(float, cuts)[j];
        const uint4 *matrix = stages[j / STAGED % 2] + j % STAGED * SIZE;
        const matrix_terms terms = *(const matrix_terms *)(matrix + SIZE - 1);
        const float length = sqrtf(whitened_square<SIDE>(u, matrix)) * terms.inverse;
        const float error =
            fmaf(length, LENGTH_MARGIN, fmaf(terms.slope, row_length, terms.offset));
        const float least = fmaxf(length - error, 0), most = length + error;
        bound = fmaxf(bound, fmaf(-0.5f * most, most, constant - SCORE_MARGIN));
        if (row < t.pitch)
            SCORE(j) = fmaf(-0.5f * least, least, constant + cut + SCORE_MARGIN);
    }
    if (row < t.n)
        AREA(float, lows)[(uint64_t)(BLOCK % groups) * t.pitch + row] = bound;
}

/* What a warp needs to score BMX_THREADS rows of its own choice. */
struct warp_room {
    real4 panel[BMX_THREADS * PANEL_PITCH], square[SQUARE_QUADS];
    uint16_t list[2 * BMX_THREADS];
};

/* As score_squares(), for the first `count` listed rows, which are numbered from `first`. */
FUNCTION void score_listed_squares(CONTEXT, warp_room *room, uint32_t first, uint32_t count,
                                   uint32_t j)
{
    const real4 *next = squares_of(PASS, j);
    float q[4] = {0}, z[4][BMX_PANEL];
    for (uint32_t down = 0; down < t.padded / BMX_PANEL; down++) {
        for (uint32_t across = 0;; across++) {
            const float *x = plain_rows(PASS) + min(across * BMX_PANEL + LANE % 4 * 4, t.width - 4);
            __syncwarp();
            UNROLL
            for (uint32_t i = LANE / 4, turn = 0; turn < BMX_THREADS / 8; turn++, i += 8)
                if (i < count)
                    __pipeline_memcpy_async(room->panel + i * PANEL_PITCH + LANE % 4,
                                            x + (first + room->list[i]) * plain_stride(PASS),
                                            sizeof(real4));
            for (uint32_t i = LANE; i < SQUARE_QUADS; i += 32)
                __pipeline_memcpy_async(room->square + i, next + i, sizeof(real4));
            next += SQUARE_QUADS;
            __pipeline_commit();
            __pipeline_wait_prior(0);
            __syncwarp();
            if (across == 0)
                start_whitening(z, room->square);
            if (across == down)
                break;
            UNROLL_BY(1)
            for (uint32_t quad = 0; quad < PANEL_QUADS; quad++)
                multiply(z, room->panel, room->square, quad, false);
        }
        finish_whitening(z, room->panel, room->square, q);
    }
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        if (LANE + 32 * r < count)
            put_score(PASS, j, first + room->list[LANE + 32 * r], constant_of(PASS, j), q[r]);
    __syncwarp();
}

/* Rows that a warp looks through: the more components, the fewer of them are one's candidates. */
static __host__ __device__ uint32_t listed_span(uint32_t k)
{
    return min(64 * k, 8192u) / BMX_THREADS * BMX_THREADS;
}

/* A warp takes one component and one span. */
KERNEL_FITTING(4) score_matrix_candidates(ARGUMENTS)
{
    SHARED warp_room rooms[BMX_WARPS];
    warp_room *room = rooms + WARP;
    const uint32_t groups = ceil_div(t.k, BMX_WARPS), j = BLOCK % groups * BMX_WARPS + WARP;
    const uint32_t first = BLOCK / groups * listed_span(t.k),
                   end = min(first + listed_span(t.k), t.n);
    uint32_t count = 0;
    for (uint32_t start = first; j < t.k && (start < end || count); start += BMX_THREADS) {
        bool chosen[4];
        UNROLL
        for (uint32_t r = 0, row = start + LANE; r < 4; r++, row += 32)
            chosen[r] = row < end && SCORE(j) >= AREA(float, peaks)[row];
        UNROLL
        for (uint32_t r = 0, row = start + LANE; r < 4; r++, row += 32) {
            const uint32_t all = __ballot_sync(ALL_LANES, chosen[r]);
            if (chosen[r])
                room->list[count + __popc(all & ((1u << LANE) - 1))] = row - first;
            else if (row < end)
                SCORE(j) = -INFINITY;
            count += __popc(all);
        }
        if (count == 0 || (count < BMX_THREADS && start < end))
            continue;
        const uint32_t taken = min(count, (uint32_t)BMX_THREADS);
        score_listed_squares(PASS, room, first, taken, j);
        count -= taken;
        for (uint32_t i = LANE; i < count; i += 32)
            room->list[i] = room->list[taken + i];
        __syncwarp();
    }
}

template <uint32_t SIDE = 3>
static const void *bounding_kernel(const bmx_task *t)
{
    if constexpr (SIDE < MAX_SIDE)
        if (t->padded > SIDE * BMX_PANEL)
            return bounding_kernel<SIDE + 1>(t);
    return (const void *)bound_matrix_scores<SIDE>;
}

static bool accepts(const bmx_gpu *, bmx_task *t)
{
    t->most_candidates = t->k / CANDIDATE_COST;
    return t->triangular && !t->writes_table && t->d > 2 * BMX_PANEL &&
           t->d <= MAX_SIDE * BMX_PANEL && t->k >= MIN_COMPONENTS;
}

/* With many components, short segments' records would outweigh their rows. */
static void plan(const bmx_gpu *, size_t, bmx_task *t)
{
    t->segment = bmx_max(t->segment, BMX_CHAIN * bmx_min(t->k / 64, 8));
}

static void lay_out(bmx_task *t, size_t *used)
{
    const size_t size = matrix_size(t->padded / BMX_PANEL) * sizeof(uint4);
    t->scaling = bmx_gpu_place(used, 2 * t->padded * sizeof(float));
    t->coefficients = bmx_gpu_place(used, bmx_round_up(t->k, MOST_STAGED) * size);
    t->lows = bmx_gpu_place(used, bmx_ceil_div(t->k, BLOCK_COMPONENTS) * t->pitch * sizeof(float));
}

static void prepare(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    launch(gpu, find_scaling, t->padded, t, buffers);
    launch(gpu, scale_matrices, bmx_round_up(t->k, MOST_STAGED), t, buffers);
}

static void bound(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    bmx_cuda_launch(gpu, bounding_kernel(t),
                    bmx_ceil_div(t->n, BAND_ROWS) * bmx_ceil_div(t->k, BLOCK_COMPONENTS), BAND_ROWS,
                    0, t, buffers);
    launch(gpu, count_candidates<BLOCK_COMPONENTS>, bmx_ceil_div(t->n, BMX_THREADS), t, buffers);
}

static void score(bmx_gpu *gpu, const bmx_task *t, const bmx_buffers *buffers)
{
    launch(gpu, score_matrix_candidates,
           bmx_ceil_div(t->n, listed_span(t->k)) * bmx_ceil_div(t->k, BMX_WARPS), t, buffers);
}

const bmx_screen bmx_cuda_matrix_screen = {accepts, plan, lay_out, prepare, bound, score, nullptr};
