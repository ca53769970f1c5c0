#include "fixed/uniform.h"

#include <math.h>

#include "core/error.h"

/* Sets the curve's inputs to the points to join, and returns how many there are. They span the
 * domain, less the tail at an end that was not stated. All but the last are multiples of 4. */
static size_t place_points(bmx_curve *curve, const bmx_outline *outline, size_t n_chords)
{
    const double *domain = curve->target.domain;
    const int64_t first = (isinf(domain[0]) ? outline->left.edge : curve->first) & ~3;
    const int64_t last = isinf(domain[1]) ? outline->right.edge : curve->last;
    double *x = curve->inputs;
    size_t count = 0;
    for (size_t i = 0; i < n_chords; i++) {
        x[count] =
            (double)first + 4 * round((double)(last - first) * (double)i / (double)n_chords / 4);
        count += x[count] < (double)last && (count == 0 || x[count] > x[count - 1]);
    }
    x[count] = (double)last;
    return count + 1;
}

/* In a monotone table, a slope that rounding would carry past the next base is eased. */
static bmx_segment join(const double x[2], const double y[2], int64_t end, int direction)
{
    const int64_t start = (int64_t)x[0];
    const int base = (int)round(y[0]), next_base = (int)round(y[1]);
    const bmx_segment segment = bmx_make_segment(start, base, (y[1] - y[0]) / (x[1] - x[0]), round);
    if (direction * (bmx_clamp16(bmx_segment_value(&segment, end - 1)) - next_base) <= 0)
        return segment;
    return bmx_make_segment(start, base, (next_base - base) / (double)(end - 1 - start), trunc);
}

bmx_status bmx_uniform_table(bmx_curve *curve, const bmx_outline *outline, size_t count,
                             bmx_pwl *table)
{
    const size_t n_points = place_points(curve, outline, count - 2);
    double *x = curve->inputs, *y = curve->values;
    const double first = x[0];
    x[0] = fmax(first, (double)curve->first);
    BMX_TRY(bmx_curve_evaluate(curve, n_points));
    x[0] = first;

    const int direction = outline->direction;
    const int64_t end = ((int64_t)x[n_points - 1] + 3) & ~3;
    bmx_segment segments[BMX_MAX_SEGMENTS];
    size_t n = 0;
    if ((n_points > 1 ? first : (double)end) > INT32_MIN)
        segments[n++] = bmx_make_segment(INT32_MIN, outline->left.value, 0, round);
    /* Rounding in the function must not turn a monotone table back. */
    for (size_t i = 0; direction && i < n_points; i++) {
        const double before = i ? y[i - 1] : outline->left.value;
        if (direction * (round(y[i]) - outline->right.value) > 0)
            y[i] = outline->right.value;
        if (direction * (y[i] - before) < 0 && (i || round(y[i]) != before))
            y[i] = before;
    }
    for (size_t i = 0; i + 1 < n_points; i++)
        segments[n++] = join(x + i, y + i, i + 2 < n_points ? (int64_t)x[i + 1] : end, direction);
    if (end <= INT32_MAX)
        segments[n++] = bmx_make_segment(end, outline->right.value, 0, round);
    bmx_pwl_fill(table, segments, n);
    return BMX_OK;
}
