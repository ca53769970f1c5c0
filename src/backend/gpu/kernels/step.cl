/* What lies between two batches of a sweep: blending the sums into the running ones, the M-step,
 * momentum, and packing. The host's are in mixture/em/sweep.c, m_step/max_likelihood.c,
 * em/extrapolate.c and gpu/pack.c, and tests/c/test_device_steps.c holds these to them. */
#if HAS_FLOAT64

#define STEPPER AREA(bmx_stepper, stepper)

#define LEAST_PIVOT 1e-8 /* of its column's variance */

FUNCTION GLOBAL const double *totals_of(CONTEXT, uint32_t j)
{
    return AREA(double, totals) + 1 + (uint64_t)j * t.record;
}

FUNCTION double batch_count(CONTEXT, uint32_t j)
{
    return totals_of(PASS, j)[t.record - 1];
}

/* The trail holds [k] weights, [k][d] means and the covariances. This moves one of its values
 * towards that before the step, and returns the one that the next batch is scored under. */
FUNCTION double go_beyond(CONTEXT, uint64_t place, double latest, double earlier)
{
    GLOBAL double *trail = AREA(double, trail) + place;
    const double behind = t.step ? *trail + STEPPER->rule.following * (earlier - *trail) : earlier;
    *trail = behind;
    return latest + STEPPER->rule.ahead * (latest - behind);
}

FUNCTION double go_beyond_positive(CONTEXT, uint64_t place, double latest, double earlier)
{
    return fmax(go_beyond(PASS, place, latest, earlier), STEPPER->rule.least_kept * latest);
}

/* Where the trail has a value of component j's covariance, of `size` in all. */
FUNCTION uint64_t in_covariances(CONTEXT, uint32_t j, uint32_t size, uint32_t i)
{
    return (uint64_t)t.k * (1 + t.d) + (uint64_t)j * size + i;
}

/* What a component's running sums and the batch's are multiplied by, and its counts. */
typedef struct {
    double kept, taken, before, added, after;
} blend;

FUNCTION blend blend_of(CONTEXT, uint32_t j, double scale)
{
    const double h = AREA(double, lengths)[j];
    blend b;
    b.kept = 1 - h;
    b.taken = h * scale;
    b.before = AREA(double, running_counts)[j];
    b.added = batch_count(PASS, j);
    b.after = b.kept * b.before + b.taken * b.added;
    return b;
}

/* One block does what needs all the components: their steps' lengths, and their next weights. */
KERNEL step_weights(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    const bmx_step_rule rule = STEPPER->rule;
    GLOBAL double *shares = AREA(double, shares);
    double summed = 0, before = 0, after = 0, total = 0;
    for (uint32_t j = THREAD; j < t.k; j += BMX_THREADS) {
        summed += batch_count(PASS, j);
        before += AREA(double, running_counts)[j];
    }
    summed = fold(room, summed, 1);
    before = fold(room, before, 1);
    const double scale = summed > 0 ? rule.total_weight / summed : 0;
    for (uint32_t j = THREAD; j < t.k; j += BMX_THREADS) {
        AREA(double, lengths)[j] = summed > 0 ? bmx_step_length(rule, shares[j]) : 0;
        after += blend_of(PASS, j, scale).after;
    }
    after = fold(room, after, 1);
    for (uint32_t j = THREAD; j < t.k; j += BMX_THREADS) {
        const blend b = blend_of(PASS, j, scale);
        total += shares[j] = go_beyond_positive(PASS, j, b.after / after, b.before / before);
    }
    total = fold(room, total, 1);
    for (uint32_t j = THREAD; j < t.k; j += BMX_THREADS)
        shares[j] /= total;
    if (THREAD == 0) {
        STEPPER->scale = scale;
        STEPPER->log_likelihood = (t.batch ? STEPPER->log_likelihood : 0) + AREA(double, totals)[0];
    }
}

/* How far the batch's mean lies from its centre, and from the running mean. */
typedef struct {
    double shift, gap;
} offsets;

/* Moves a column's running mean, and the centre that the next batch is summed and scored about. */
FUNCTION offsets step_mean(CONTEXT, uint32_t j, uint32_t a, blend b, double first)
{
    GLOBAL double *mean = AREA(double, running_means) + (uint64_t)j * t.d + a;
    GLOBAL real *centre = AREA(real, centres) + (uint64_t)j * t.padded + a;
    const double earlier = *mean;
    offsets o;
    o.shift = b.added > 0 ? first / b.added : 0;
    o.gap = *centre - earlier + o.shift;
    *mean = earlier + b.taken * b.added / b.after * o.gap;
    *centre = (real)go_beyond(PASS, t.k + (uint64_t)j * t.d + a, *mean, earlier);
    return o;
}

FUNCTION double blend_scatter(blend b, double running, double second, offsets x, offsets y)
{
    return b.kept * running + b.taken * (second - b.added * x.shift * y.shift) +
           b.kept * b.before / b.after * b.taken * b.added * x.gap * y.gap;
}

FUNCTION double floor_of(CONTEXT, uint32_t j, uint32_t a)
{
    return t.floors ? AREA(double, floors)[(uint64_t)j * t.d + a] : 0;
}

/* The last of a component's step. If it has `failed`, the host takes the sweep again. */
FUNCTION void finish_step(CONTEXT, uint32_t j, blend b, double log_scales, bool failed)
{
    const double share = AREA(double, shares)[j];
    const double constant_term = log(share) + log_scales - 0.9189385332046727 * t.d - t.offset;
    if (failed || !isfinite(constant_term)) {
        AREA(uint32_t, alarm)[1] = 1;
        return;
    }
    AREA(double, running_counts)[j] = b.after;
    AREA(real, constants)[j] = (real)constant_term;
    AREA(real, cuts)[j] = (real)-log(fmax(STEPPER->rule.negligible * share, 1e-30));
}

/* A block takes one diagonal or spherical component. */
KERNEL step_diagonal(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    const uint32_t j = BLOCK;
    const blend b = blend_of(PASS, j, STEPPER->scale);
    GLOBAL const double *totals = totals_of(PASS, j);
    GLOBAL double *second = AREA(double, running_second) + (uint64_t)j * t.d;
    GLOBAL double *variances = AREA(double, scratch) + (uint64_t)j * 2 * t.d;
    double latest = 0, earlier = 0, log_scales = 0;
    for (uint32_t a = THREAD; a < t.d; a += BMX_THREADS) {
        const uint32_t place = a % BMX_DIAGONAL_TILE * t.tiles + a / BMX_DIAGONAL_TILE;
        const offsets o = step_mean(PASS, j, a, b, totals[BMX_DIAGONAL_FIRST * t.tiles + place]);
        const double added = AREA(double, added_variances)[a];
        earlier += variances[t.d + a] = fmax(second[a], 0.0) / b.before + added;
        second[a] = blend_scatter(b, second[a], totals[place], o, o);
        latest += variances[a] = (second[a] < 0 ? 0 : second[a] / b.after) + added;
    }
    latest = fold(room, latest, 1) / t.d;
    earlier = fold(room, earlier, 1) / t.d;

    for (uint32_t a = THREAD; a < t.d; a += BMX_THREADS) {
        const double least = floor_of(PASS, j, a);
        const double variance =
            go_beyond_positive(PASS, in_covariances(PASS, j, t.d, a),
                               fmax(t.diagonal_step ? variances[a] : latest, least),
                               fmax(t.diagonal_step ? variances[t.d + a] : earlier, least));
        const real scale = (real)(1 / sqrt(fmax(variance, least)));
        const real mean = AREA(real, centres)[(uint64_t)j * t.padded + a];
        log_scales += log((double)scale);
        if (!isfinite(scale * mean))
            continue;
        if (t.parameters) {
            GLOBAL real *to = AREA(real, parameters) + (uint64_t)j * 3 * t.padded + a;
            to[0] = scale;
            to[t.padded] = mean * scale;
            to[2 * t.padded] = fma(mean, scale, -(mean * scale));
        }
        if (t.exact)
            AREA(double, exact)[(uint64_t)j * t.d + a] = mean;
        if (t.exact && a < t.factor_step)
            AREA(double, exact)[(uint64_t)t.k * t.d + (uint64_t)j * t.factor_step + a] = scale;
    }
    log_scales = fold(room, log_scales, 1);
    if (THREAD == 0)
        finish_step(PASS, j, b, log_scales, !isfinite(latest));
}

/* Makes line i of a factorisation, at column c. The covariance arrives above the diagonal, and in
 * `variances`. Cholesky's upper factor U takes its place, and the same operations on a unit matrix
 * leave the inverse of U' on and below the diagonal. Returns the square of that inverse's entry,
 * in the column's deviations. */
FUNCTION double eliminate(GLOBAL double *matrix, GLOBAL const double *variances, uint32_t d,
                          uint32_t i, uint32_t c, double least)
{
    const uint32_t from = c < i ? c : 0;
    double pivot = variances[i], sum = c > i ? matrix[(uint64_t)i * d + c] : 0;
    UNROLL_BY(8)
    for (uint32_t p = 0; p < i; p++) {
        const double u = matrix[(uint64_t)p * d + i], other = matrix[(uint64_t)p * d + c];
        pivot = fma(-u, u, pivot);
        sum = fma(-u, p < from ? 0 : other, sum);
    }
    const double value =
        (c == i ? 1 : sum) * rsqrt(fmax(pivot, fmax(least, LEAST_PIVOT * variances[i])));
    matrix[(uint64_t)i * d + c] = value;
    return c > i ? 0 : value * value * variances[c];
}

FUNCTION void pack_factor(CONTEXT, uint32_t j, GLOBAL const double *factor)
{
    const uint32_t side = t.padded / BMX_PANEL;
    GLOBAL real *to = AREA(real, parameters) + (uint64_t)j * (side * (side + 1) / 2) * BMX_SQUARE;
    for (uint32_t i = THREAD; i < t.d * t.d; i += BMX_THREADS) {
        const uint32_t o = i / t.d, c = i - o * t.d, down = o / BMX_PANEL;
        if (c > o)
            continue;
        GLOBAL real *square = to + (down * (down + 1) / 2 + c / BMX_PANEL) * BMX_SQUARE;
        square[c % BMX_PANEL * BMX_PANEL + o % BMX_PANEL] = (real)factor[i];
        if (o % BMX_PANEL == 0 || o == c)
            square[BMX_SQUARE_MEANS + c % BMX_PANEL] =
                AREA(real, centres)[(uint64_t)j * t.padded + c];
        if (c == 0)
            square[BMX_SQUARE_BIAS + o % BMX_PANEL] = 0;
    }
}

/* A block takes one full component. It factors the M-step's covariance and the one beyond that side
 * by side, and packs the second if it is sound. */
KERNEL step_matrix(ARGUMENTS)
{
    SHARED precise room[BMX_THREADS];
    const uint32_t j = BLOCK, d = t.d, size = d * d;
    const bmx_step_rule rule = STEPPER->rule;
    const blend b = blend_of(PASS, j, STEPPER->scale);
    GLOBAL const double *totals = totals_of(PASS, j);
    GLOBAL double *second = AREA(double, running_second) + (uint64_t)j * size;
    GLOBAL double *matrices = AREA(double, scratch) + (uint64_t)j * 2 * (size + 2 * d);
    GLOBAL double *variances = matrices + 2 * size;
    GLOBAL offsets *moves = (GLOBAL offsets *)(variances + 2 * d);
    for (uint32_t a = THREAD; a < d; a += BMX_THREADS) {
        const uint32_t down = a / BMX_MATRIX_TILE, value = BMX_MATRIX_FIRST + a % BMX_MATRIX_TILE;
        moves[a] = step_mean(PASS, j, a, b,
                             totals[value * t.value_step + down * (down + 1) / 2 * t.tile_step]);
    }
    GLOBAL_BARRIER();
    UNROLL_BY(4)
    for (uint32_t i = THREAD; i < size; i += BMX_THREADS) {
        const uint32_t a = i / d, c = i - a * d, down = a / BMX_MATRIX_TILE;
        if (c > a)
            continue;
        const uint32_t value = a % BMX_MATRIX_TILE * BMX_MATRIX_TILE + c % BMX_MATRIX_TILE;
        const uint32_t tile = down * (down + 1) / 2 + c / BMX_MATRIX_TILE;
        const double added = a == c ? AREA(double, added_variances)[a] : 0, running = second[i];
        const double scatter = blend_scatter(
            b, running, totals[value * t.value_step + tile * t.tile_step], moves[a], moves[c]);
        const double latest = scatter * (1 / b.after) + added;
        GLOBAL double *to = a == c ? variances + a : matrices + c * d + a;
        second[i] = scatter;
        to[0] = latest;
        to[a == c ? d : size] = go_beyond(PASS, in_covariances(PASS, j, size, i), latest,
                                          running * (1 / b.before) + added);
    }

    /* Each is d times the square of a condition number. */
    double inflations[2] = {0, 0};
    for (uint32_t i = 0; i < d; i++) {
        const double least = floor_of(PASS, j, i);
        GLOBAL_BARRIER();
        for (uint32_t column = THREAD; column < 2 * d; column += BMX_THREADS) {
            const uint32_t beyond = column >= d;
            const double square = eliminate(matrices + beyond * size, variances + beyond * d, d, i,
                                            column - beyond * d, least);
            inflations[0] += beyond ? 0 : square;
            inflations[1] += beyond ? square : 0;
        }
    }
    GLOBAL_BARRIER();
    double log_scales[2] = {0, 0};
    for (uint32_t a = THREAD; a < d; a += BMX_THREADS) {
        const double latest = matrices[a * (d + 1)], beyond = matrices[size + a * (d + 1)];
        log_scales[0] += log(latest);
        log_scales[1] += log(beyond);
        if (!(rule.least_pivot * beyond * beyond <= latest * latest))
            inflations[1] = INFINITY;
    }
    const double most = STEPPER->most_condition * STEPPER->most_condition * d;
    const bool failed = !(fold(room, inflations[0], 1) < most);
    const bool goes_beyond = fold(room, inflations[1], 1) < most;
    const double log_scale = fold(room, goes_beyond ? log_scales[1] : log_scales[0], 1);
    if (!failed)
        pack_factor(PASS, j, matrices + (goes_beyond ? size : 0));
    if (THREAD == 0)
        finish_step(PASS, j, b, log_scale, failed);
}

#else
/* The host takes such a device's steps. */
KERNEL step_weights(ARGUMENTS)
{
}
KERNEL step_diagonal(ARGUMENTS)
{
}
KERNEL step_matrix(ARGUMENTS)
{
}
#endif
