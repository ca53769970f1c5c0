/* How the scoring kernels bring in their operands, and multiply by a factor.
 *
 * A block takes BMX_THREADS rows, a panel of columns at a time, and each of its warps has
 * components of its own. */

#define PANEL_QUADS (BMX_PANEL / 4)
#define PANEL_PITCH (PANEL_QUADS + 1) /* one quad more, so that rows fall in different banks */
#define SQUARE_QUADS (BMX_SQUARE / 4)

FUNCTION real constant_of(CONTEXT, uint32_t j)
{
    return t.constants ? AREA(real, constants)[min(j, t.k - 1)] : 0;
}

FUNCTION void put_score(CONTEXT, uint32_t j, uint32_t row, real constant_term,
                        real squared_distance)
{
    if (j < t.k)
        SCORE(j) = score_of(constant_term, squared_distance);
}

FUNCTION void load_panel(CONTEXT, LOCAL real4 *panel, uint32_t first, uint32_t column)
{
    GLOBAL const real *x = t.whitened ? AREA(real, whitened) : plain_rows(PASS);
    const uint64_t stride = t.whitened ? t.width : plain_stride(PASS);
    const uint32_t quad = THREAD % PANEL_QUADS;
    /* Columns past the width meet zero parameters, so any finite value will do. */
    x += min(column + 4 * quad, t.width - 4);
    real4 loaded[PANEL_QUADS];
    UNROLL
    for (uint32_t i = 0; i < PANEL_QUADS; i++)
        loaded[i] = QUAD(x + min(first + THREAD / PANEL_QUADS + 32 * i, t.n - 1) * stride);
    UNROLL
    for (uint32_t i = 0; i < PANEL_QUADS; i++)
        panel[(THREAD / PANEL_QUADS + 32 * i) * PANEL_PITCH + quad] = loaded[i];
}

/* Component j's first square; the others follow it. */
FUNCTION GLOBAL const real4 *squares_of(CONTEXT, uint32_t j)
{
    const uint32_t side = t.padded / BMX_PANEL;
    return AREA(real4, parameters) +
           (uint64_t)min(j, t.k - 1) * (side * (side + 1) / 2) * SQUARE_QUADS;
}

/* Loads each warp's next square and, unless it is there already, the panel that it multiplies. */
FUNCTION void load_square(CONTEXT, LOCAL real4 *panel, LOCAL real4 *square,
                          GLOBAL const real4 *from, uint32_t first, uint32_t across,
                          bool panel_is_loaded)
{
    const real4 upper = from[LANE], lower = from[32 + LANE], extra = from[64 + LANE % 8];
    BARRIER();
    if (!panel_is_loaded)
        load_panel(PASS, panel, first, across * BMX_PANEL);
    square[LANE] = upper;
    square[32 + LANE] = lower;
    if (LANE < 8)
        square[64 + LANE] = extra;
    BARRIER();
}

FUNCTION void read_panel(real x[4][4], LOCAL const real4 *panel, uint32_t quad)
{
    UNROLL
    for (uint32_t r = 0; r < 4; r++)
        split(x[r], panel[(LANE + 32 * r) * PANEL_PITCH + quad]);
}

/* Adds four columns of a square, times x - mean, to z. On the diagonal it skips the zeros. */
FUNCTION void multiply(real z[4][BMX_PANEL], LOCAL const real4 *panel, LOCAL const real4 *square,
                       uint32_t quad, bool on_diagonal)
{
    real x[4][4], mean[4], factor[4];
    read_panel(x, panel, quad);
    split(mean, square[BMX_SQUARE_MEANS / 4 + quad]);
    UNROLL
    for (uint32_t c = 0; c < 4; c++) {
        UNROLL
        for (uint32_t o = 0; o < BMX_PANEL; o++) {
            if (o % 4 == 0 && (!on_diagonal || o >= 4 * quad))
                split(factor, square[(4 * quad + c) * PANEL_QUADS + o / 4]);
            if (on_diagonal && o < 4 * quad + c)
                continue;
            UNROLL
            for (uint32_t r = 0; r < 4; r++)
                z[r][o] = fma(x[r][c] - mean[c], factor[o % 4], z[r][o]);
        }
    }
}

/* Starts z at the bias, from the first square of a line. */
FUNCTION void start_whitening(real z[4][BMX_PANEL], LOCAL const real4 *square)
{
    UNROLL
    for (uint32_t i = 0; i < 4 * PANEL_QUADS; i++)
        split(z[i % 4] + i / 4 * 4, square[BMX_SQUARE_BIAS / 4 + i / 4]);
}

/* Multiplies by the line's last square, and adds z's squares to the four rows' distances. */
FUNCTION void finish_whitening(real z[4][BMX_PANEL], LOCAL const real4 *panel,
                               LOCAL const real4 *square, real *q)
{
    UNROLL
    for (uint32_t quad = 0; quad < PANEL_QUADS; quad++)
        multiply(z, panel, square, quad, true);
    UNROLL
    for (uint32_t i = 0; i < 4 * BMX_PANEL; i++)
        q[i % 4] = fma(z[i % 4][i / 4], z[i % 4][i / 4], q[i % 4]);
}
