/* Scoring a batch against every component. A thread has four rows, and reads its warp's parameters
 * as broadcasts. */

/* Scores the block's rows against each warp's component. */
FUNCTION void score_squares(CONTEXT, LOCAL real4 *panel, LOCAL real4 *square, uint32_t first,
                            uint32_t j, bool panel_is_loaded)
{
    const uint32_t side = t.padded / BMX_PANEL;
    GLOBAL const real4 *next = squares_of(PASS, j);
    real q[4] = {0}, z[4][BMX_PANEL];
    for (uint32_t down = 0; down < side; down++) {
        for (uint32_t across = 0; across <= down; across++, next += SQUARE_QUADS) {
            load_square(PASS, panel, square, next, first, across, panel_is_loaded);
            if (across == 0)
                start_whitening(z, square);
            if (across == down)
                break;
            UNROLL_BY(1)
            for (uint32_t quad = 0; quad < PANEL_QUADS; quad++)
                multiply(z, panel, square, quad, false);
        }
        next += SQUARE_QUADS;
        finish_whitening(z, panel, square, q);
    }
    const real constant_term = constant_of(PASS, j);
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        put_score(PASS, j, first + LANE + 32 * r, constant_term, q[r]);
}

KERNEL_FITTING(3) score_matrix(ARGUMENTS)
{
    SHARED real4 panel[BMX_THREADS * PANEL_PITCH], squares[BMX_WARPS * SQUARE_QUADS];
    const uint32_t groups = ceil_div(t.k, t.together), base = BLOCK % groups * t.together;
    const uint32_t first = BLOCK / groups * BMX_THREADS;
    prefetch_row(PASS, min(first + THREAD, t.n - 1));
    LOCAL real4 *square = squares + WARP * SQUARE_QUADS;
#if __CUDA_ARCH__ == 900
    if (t.on_tensor_cores)
        return score_on_tensor_cores(PASS, panel, square, first, base + WARP);
#endif
    for (uint32_t j = base; j < min(base + t.together, t.k); j += BMX_WARPS)
        score_squares(PASS, panel, square, first, j + WARP, j > base);
}

/* With few columns, a thread keeps its rows in registers and goes through all the components. */
FUNCTION void score_in_registers(CONTEXT, uint32_t size)
{
    const uint32_t first = BLOCK * BMX_SMALL_ROWS * BMX_THREADS + THREAD;
    real x[BMX_SMALL_ROWS][BMX_SMALL], mean[BMX_SMALL], bias[BMX_SMALL];
    real factor[BMX_SMALL][BMX_SMALL];
    UNROLL
    for (uint32_t r = 0; r < BMX_SMALL_ROWS; r++) {
        const uint32_t row = min(first + r * BMX_THREADS, t.n - 1);
        UNROLL
        for (uint32_t c = 0; c < BMX_SMALL; c += 4)
            if (c < size)
                split(x[r] + c, QUAD(plain_rows(PASS) + row * plain_stride(PASS) + c));
    }
    for (uint32_t j = 0; j < t.k; j++) {
        const real constant_term = constant_of(PASS, j);
        GLOBAL const real *square = AREA(real, parameters) + (uint64_t)j * BMX_SQUARE;
        UNROLL
        for (uint32_t o = 0; o < BMX_SMALL; o += 4) {
            split(mean + o, QUAD(square + BMX_SQUARE_MEANS + o));
            split(bias + o, QUAD(square + BMX_SQUARE_BIAS + o));
            UNROLL
            for (uint32_t c = 0; c < BMX_SMALL; c++)
                split(factor[c] + o, QUAD(square + c * BMX_PANEL + o));
        }
        UNROLL
        for (uint32_t r = 0; r < BMX_SMALL_ROWS; r++) {
            real q = 0;
            UNROLL
            for (uint32_t o = 0; o < BMX_SMALL; o++) {
                real z = bias[o];
                UNROLL
                for (uint32_t c = 0; c < BMX_SMALL; c++)
                    if (c <= o && o < size)
                        z = fma(x[r][c] - mean[c], factor[c][o], z);
                if (o < size)
                    q = fma(z, z, q);
            }
            if (first + r * BMX_THREADS < t.pitch)
                put_score(PASS, j, first + r * BMX_THREADS, constant_term, q);
        }
    }
}

/* A thread reads back its own scores, while they are in cache. */
FUNCTION void finish_scored(CONTEXT, GLOBAL const precise *weights, LOCAL precise *room)
{
    const uint32_t first = BLOCK * BMX_SMALL_ROWS;
    UNROLL_BY(1)
    for (uint32_t block = first;
         t.finishes && block < min(first + BMX_SMALL_ROWS, ceil_div(t.n, BMX_THREADS)); block++)
        finish_block(PASS, weights, room, block);
}

KERNEL score_four(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    score_in_registers(PASS, 4);
    finish_scored(PASS, weights, room);
}

KERNEL score_eight(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    score_in_registers(PASS, BMX_SMALL);
    finish_scored(PASS, weights, room);
}

/* `own` is [3][BMX_PER_WARP][PANEL_QUADS]. */
FUNCTION void add_squares(real q[BMX_PER_WARP][4], LOCAL const real4 *panel, LOCAL const real4 *own,
                          uint32_t quad, bool carry)
{
    real x[4][4], scale[4], shift[4], remainder[4];
    read_panel(x, panel, quad);
    UNROLL
    for (uint32_t j = 0; j < BMX_PER_WARP; j++) {
        split(scale, own[j * PANEL_QUADS + quad]);
        split(shift, own[32 + j * PANEL_QUADS + quad]);
        if (carry)
            split(remainder, own[64 + j * PANEL_QUADS + quad]);
        UNROLL
        for (uint32_t i = 0; i < 16; i++) {
            real z = whitened(x[i % 4][i / 4], scale[i / 4], shift[i / 4]);
            if (carry)
                z -= remainder[i / 4];
            q[j][i % 4] = fma(z, z, q[j][i % 4]);
        }
    }
}

/* A long row's squares are summed a strip at a time, or the rounding of one long sum would show. */
#define STRIP 64

FUNCTION void score_axes(CONTEXT, LOCAL real4 *panel, LOCAL real4 *parameters, bool in_strips)
{
    const uint32_t groups = ceil_div(t.k, BMX_WARPS * BMX_PER_WARP);
    const uint32_t base = (BLOCK % groups * BMX_WARPS + WARP) * BMX_PER_WARP;
    const uint32_t first = BLOCK / groups * BMX_THREADS;
    GLOBAL const real *next = AREA(real, parameters) + LANE % PANEL_QUADS * 4 +
                              (uint64_t)min(base + LANE / PANEL_QUADS, t.k - 1) * 3 * t.padded;
    LOCAL real4 *own = parameters + WARP * 3 * 32;
    real q[BMX_PER_WARP][4] = {{0}}, earlier[BMX_PER_WARP][4] = {{0}};

    for (uint32_t column = 0; column < t.width; column += BMX_PANEL, next += BMX_PANEL) {
        const real4 scale = QUAD(next), shift = QUAD(next + t.padded);
        BARRIER();
        load_panel(PASS, panel, first, column);
        own[LANE] = scale;
        own[32 + LANE] = shift;
        if (t.carry)
            own[64 + LANE] = QUAD(next + 2 * t.padded);
        BARRIER();
        const uint32_t quads = base < t.k ? min(t.width - column, (uint32_t)BMX_PANEL) / 4 : 0;
        if (t.carry) {
            for (uint32_t quad = 0; quad < quads; quad++)
                add_squares(q, panel, own, quad, true);
        } else {
            for (uint32_t quad = 0; quad < quads; quad++)
                add_squares(q, panel, own, quad, false);
        }
        if (in_strips && column % STRIP == STRIP - BMX_PANEL) {
            UNROLL
            for (uint32_t i = 0; i < 4 * BMX_PER_WARP; i++) {
                earlier[i / 4][i % 4] += q[i / 4][i % 4];
                q[i / 4][i % 4] = 0;
            }
        }
    }
    const uint32_t row = first + LANE;
    real constant_terms[BMX_PER_WARP];
    UNROLL
    for (uint32_t j = 0; j < BMX_PER_WARP; j++)
        constant_terms[j] = constant_of(PASS, base + j);
    UNROLL
    for (uint32_t i = 0; i < 4 * BMX_PER_WARP; i++)
        put_score(PASS, base + i / 4, row + i % 4 * 32, constant_terms[i / 4],
                  q[i / 4][i % 4] + (in_strips ? earlier[i / 4][i % 4] : 0));
}

KERNEL score_diagonal(ARGUMENTS)
{
    SHARED real4 panel[BMX_THREADS * PANEL_PITCH], parameters[3 * BMX_THREADS];
    score_axes(PASS, panel, parameters, false);
}

KERNEL_FITTING(4) score_long_diagonal(ARGUMENTS)
{
    SHARED real4 panel[BMX_THREADS * PANEL_PITCH], parameters[3 * BMX_THREADS];
    score_axes(PASS, panel, parameters, true);
}
