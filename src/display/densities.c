/* One column's histogram, stacked by group, under the components' and the mixture's densities. */
#include "core/error.h"
#include "core/gamma.h"
#include "core/memory.h"
#include "core/order.h"
#include "display/panels.h"

enum { BINS_ALONE = 60, BINS_IN_GRID = 32, MAX_BINS = 100 };
enum { EVEN_POINTS = 241, CURVE_POINTS = 49, MAX_CURVES = 64 };

typedef struct {
    size_t count;
    double start, width;
} binning;

/* Bins hold a whole number of the steps that the values are rounded to, or they would hold more and
 * fewer by turns. The values are sorted, and lie between the ends. */
static binning choose_bins(const double *values, size_t count, const double *ends, double most)
{
    double width = (ends[1] - ends[0]) / fmin(fmax(2.2 * sqrt((double)count), 10), most);
    double step = INFINITY;
    for (size_t i = 1; i < count; i++)
        if (values[i] - values[i - 1] > 1e-4 * width)
            step = fmin(step, values[i] - values[i - 1]);
    if (step < 1.4 * width)
        width = step * round(width / step);
    const double edge = values[count / 2] - fmin(step, width) / 2;
    const double start = edge - width * ceil((edge - ends[0]) / width);
    return (binning){(size_t)fmin(ceil((ends[1] - start) / width), MAX_BINS), start, width};
}

/* Adds the rows' weights to [BMX_COLOURS + 1][MAX_BINS] `sums`, of which the last is for rows of no
 * group. Returns the weight of all that have a value. */
static double fill_bins(const bmx_scene *s, size_t a, binning bins, double *sums)
{
    double total = 0;
    for (size_t i = 0; i < s->n_rows; i++) {
        const double place = (s->values[i * s->n_shown + a] - bins.start) / bins.width;
        const size_t layer = s->groups[i] < 0 ? BMX_COLOURS : (size_t)s->groups[i] % BMX_COLOURS;
        total += isnan(place) ? 0 : s->weights[i];
        if (place >= 0 && place < (double)bins.count)
            sums[layer * MAX_BINS + (size_t)place] += s->weights[i];
    }
    return total;
}

static bmx_status draw_bars(const bmx_scene *s, const double *ends, size_t a, bmx_drawing *out,
                            double *tallest)
{
    size_t end, first = 0;
    BMX_OWNED double *values = bmx_shown_values(s, a, &end);
    BMX_OWNED double *sums = bmx_alloc_zero(BMX_COLOURS + 1, MAX_BINS * sizeof *sums);
    if (!values || !sums)
        return bmx_fail_memory("the picture");
    while (first < end && values[first] < ends[0])
        first++;
    while (first < end && values[end - 1] > ends[1])
        end--;
    if (first == end)
        return BMX_OK;
    const binning bins =
        choose_bins(values + first, end - first, ends, s->n_shown == 1 ? BINS_ALONE : BINS_IN_GRID);
    const double total = fill_bins(s, a, bins, sums);
    double edges[MAX_BINS + 1], tops[MAX_BINS + 1] = {0};
    for (size_t i = 0; i <= bins.count; i++)
        edges[i] = bins.start + (double)i * bins.width;
    for (int64_t layer = 0; layer <= BMX_COLOURS && total > 0; layer++) {
        const double *own = sums + layer * MAX_BINS;
        bool any = false;
        for (size_t i = 0; i < bins.count; i++) {
            any |= own[i] > 0;
            *tallest = fmax(*tallest, tops[i] += own[i] / total / bins.width);
        }
        if (any)
            BMX_TRY(bmx_add_shape(out, (bmx_shape){BMX_SHAPE_BARS, layer < BMX_COLOURS ? layer : -1,
                                                   bins.count + 1, edges, tops}));
    }
    return BMX_OK;
}

static void add_density(const bmx_scene *s, size_t j, size_t a, const double *x, size_t count,
                        double *y)
{
    const double mean = bmx_shown_mean(s, j, a), sd = sqrt(bmx_shown_covariance(s, j, a, a));
    const double df = bmx_shown_df(s, j);
    const double peak = s->model->weights[j] / (sd * sqrt(2 * M_PI)) *
                        (s->model->has_df ? exp(bmx_log_gamma_ratio(df / 2, 0.5)) : 1);
    for (size_t i = 0; i < count; i++) {
        const double z = (x[i] - mean) / sd;
        y[i] += peak * exp(-bmx_drop_at(df, 1, z * z));
    }
}

/* Each component is sampled at its own scale, so that a narrow one keeps its shape. */
static bmx_status draw_curves(const bmx_scene *s, const double *ends, size_t a, bmx_drawing *out,
                              double *peak)
{
    enum { MOST = EVEN_POINTS + MAX_CURVES * CURVE_POINTS };
    const size_t k = s->model->k;
    const double step = (ends[1] - ends[0]) / (EVEN_POINTS - 1);
    BMX_OWNED double *x = bmx_alloc_zero(MOST, 2 * sizeof *x);
    if (!x)
        return bmx_fail_memory("the picture");
    size_t count = 0;
    for (; count < EVEN_POINTS; count++)
        x[count] = ends[0] + step * (double)count;
    for (size_t j = 0; j < k && k <= MAX_CURVES; j++) {
        const double sd = sqrt(bmx_shown_covariance(s, j, a, a));
        double own[CURVE_POINTS], heights[CURVE_POINTS] = {0};
        for (size_t i = 0; i < CURVE_POINTS; i++) {
            own[i] = bmx_shown_mean(s, j, a) + sd * (8.0 * (double)i / (CURVE_POINTS - 1) - 4);
            if (sd < 4 * step && own[i] > ends[0] && own[i] < ends[1])
                x[count++] = own[i];
        }
        add_density(s, j, a, own, CURVE_POINTS, heights);
        BMX_TRY(bmx_add_shape(
            out, (bmx_shape){BMX_SHAPE_CURVE, (int64_t)j, CURVE_POINTS, own, heights}));
    }
    bmx_sort(x, count);
    const bmx_model *m = s->model;
    const double noise = m->has_noise ? m->noise_weight * exp(-m->log_sides[s->columns[a]]) : 0;
    if (m->has_noise)
        BMX_TRY(bmx_add_shape(out,
                              (bmx_shape){BMX_SHAPE_CURVE, -1, 2, ends, (double[]){noise, noise}}));
    double *y = x + MOST;
    for (size_t i = 0; i < count; i++)
        y[i] = noise;
    for (size_t j = 0; j < k; j++)
        add_density(s, j, a, x, count, y);
    for (size_t i = 0; i < count; i++)
        *peak = fmax(*peak, y[i]);
    return bmx_add_shape(out, (bmx_shape){BMX_SHAPE_DENSITY, 0, count, x, y});
}

bmx_status bmx_draw_densities(const bmx_scene *s, const double *limits, size_t a, bmx_drawing *out)
{
    double tallest = 0, peak = 0;
    BMX_TRY(draw_bars(s, limits + 2 * a, a, out, &tallest));
    BMX_TRY(draw_curves(s, limits + 2 * a, a, out, &peak));
    /* A spike is cut off, so that it does not flatten everything else. */
    const double top = tallest > 0 ? fmax(tallest, fmin(peak, 2 * tallest)) : peak;
    out->top = top > 1e-300 && top < 1e300 ? 1.04 * top : 1;
    return BMX_OK;
}
