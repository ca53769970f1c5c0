#include "pictures/density.h"

#include <math.h>

#include "support/memory.h"

enum { CURVE_POINTS = 49, MAX_CURVES = 64 };

static double component_density(const scene *s, size_t j, size_t a, double x)
{
    const double deviation = sqrt(scene_covariance(s, j, a, a));
    const double z = (x - scene_mean(s, j, a)) / deviation;
    return s->model.weights[j] * exp(-z * z / 2) / (deviation * sqrt(2 * M_PI));
}

static double mixture_density(const scene *s, size_t a, double x)
{
    double sum = 0;
    for (size_t j = 0; j < s->model.n_components; j++)
        sum += component_density(s, j, a, x);
    return sum;
}

static size_t bin_of(const scene *s, const histogram *h, size_t row)
{
    const double place = (s->values[row * s->n_shown + h->column] - h->start) / h->width;
    return place >= 0 && place < (double)h->n_bins ? (size_t)place : SIZE_MAX;
}

/* Bins hold a whole number of the steps that the values are rounded to, or they would hold more and
 * fewer by turns. */
static void choose_bins(const scene *s, double panel_width, histogram *h)
{
    size_t count;
    OWNED double *values = scene_sorted(s, h->column, &count);
    double step = INFINITY;
    const axis *x = s->axes + h->column;
    const double most = fmin(panel_width / 5, 0.6 * MAX_BINS);
    h->width = (x->high - x->low) / fmin(fmax(2.2 * sqrt((double)count), 10), most);
    for (size_t i = 1; i < count; i++)
        if (values[i] - values[i - 1] > 1e-4 * h->width)
            step = fmin(step, values[i] - values[i - 1]);
    if (step < 1.4 * h->width)
        h->width = step * round(h->width / step);
    const double edge = values[count / 2] - fmin(step, h->width) / 2;
    h->start = edge - h->width * ceil((edge - x->low) / h->width);
    h->n_bins = count ? (size_t)fmin(ceil((x->high - h->start) / h->width), MAX_BINS) : 0;
}

histogram plan_histogram(const scene *s, size_t column, double panel_width)
{
    histogram h = {.column = column};
    choose_bins(s, panel_width, &h);
    double sums[MAX_BINS] = {0}, total = 0, tallest = 0, peak = 0;
    for (size_t i = 0; i < s->n_sampled; i++) {
        total += isnan(s->values[i * s->n_shown + column]) ? 0 : s->weights[i];
        if (bin_of(s, &h, i) != SIZE_MAX)
            tallest = fmax(tallest, sums[bin_of(s, &h, i)] += s->weights[i]);
    }
    h.per_weight = total > 0 ? 1 / (total * h.width) : 0;
    tallest *= h.per_weight;
    const axis *x = s->axes + column;
    for (size_t j = 0; j < s->model.n_components && j < MAX_CURVES; j++)
        peak = fmax(peak, mixture_density(s, column, scene_mean(s, j, column)));
    for (int i = 0; i <= 200; i++)
        peak = fmax(peak, mixture_density(s, column, x->low + (x->high - x->low) * i / 200));
    /* A spike is cut off, so that it does not flatten everything else. */
    const double top = tallest > 0 ? fmax(tallest, fmin(peak, 2 * tallest)) : peak;
    h.heights = axis_around(0, top, "density");
    h.heights.low = 0;
    return h;
}

static void draw_bars(svg *picture, const panel *frame, const scene *s, const histogram *h)
{
    const size_t n_colours =
        s->model.n_components < SVG_COLOURS ? s->model.n_components : SVG_COLOURS;
    double heights[SVG_COLOURS][MAX_BINS] = {0}, stacked[MAX_BINS] = {0};
    for (size_t i = 0; i < s->n_sampled; i++)
        if (bin_of(s, h, i) != SIZE_MAX)
            heights[s->labels[i] % SVG_COLOURS][bin_of(s, h, i)] += s->weights[i] * h->per_weight;
    for (size_t c = 0; c < n_colours && h->n_bins > 0; c++) {
        fprintf(picture->file, "<path fill='%s' fill-opacity='.4' d='", svg_colour(c));
        for (size_t b = 0; b < h->n_bins; b++) {
            if (heights[c][b] == 0)
                continue;
            const double left = panel_x(frame, h->start + (double)b * h->width) + 0.3;
            const double right = panel_x(frame, h->start + (double)(b + 1) * h->width) - 0.3;
            const double bottom = panel_y(frame, stacked[b]);
            fprintf(picture->file, "M%.1f %.1fV%.1fH%.1fV%.1fz", left, bottom,
                    panel_y(frame, stacked[b] += heights[c][b]), right, bottom);
        }
        fputs("'/>\n", picture->file);
    }
}

/* Each component is sampled at its own scale, so that a narrow one keeps its shape. */
static void draw_curves(svg *picture, const panel *frame, const scene *s, size_t a)
{
    const size_t k = s->model.n_components, n_curves = k <= MAX_CURVES ? k : 0;
    const size_t n_even = (size_t)(frame->width / 2);
    OWNED double *x = allocate(2 * (n_even + n_curves * CURVE_POINTS), sizeof *x);
    double *y = x + n_even + n_curves * CURVE_POINTS;
    size_t count = 0;
    for (; count < n_even; count++)
        x[count] =
            frame->x.low + (frame->x.high - frame->x.low) * (double)count / (double)(n_even - 1);
    for (size_t j = 0; j < n_curves; j++) {
        const double deviation = sqrt(scene_covariance(s, j, a, a));
        for (size_t i = 0; i < CURVE_POINTS; i++) {
            x[count + i] =
                scene_mean(s, j, a) + deviation * (8.0 * (double)i / (CURVE_POINTS - 1) - 4);
            y[i] = component_density(s, j, a, x[count + i]);
        }
        panel_line(picture, frame, x + count, y, CURVE_POINTS, svg_colour(j), 1.4);
        count += deviation < 4 * (x[1] - x[0]) ? CURVE_POINTS : 0;
    }
    sort_values(x, count);
    for (size_t i = 0; i < count; i++)
        y[i] = mixture_density(s, a, x[i]);
    panel_line(picture, frame, x, y, count, SVG_INK, s->n_shown == 1 ? 1.6 : 1.1);
}

void draw_density(svg *picture, const panel *frame, const scene *s, const histogram *bins)
{
    draw_bars(picture, frame, s, bins);
    draw_curves(picture, frame, s, bins->column);
}
