#include <math.h>

#include "output/model.h"
#include "pictures/density.h"
#include "pictures/pictures.h"
#include "support/memory.h"
#include "support/message.h"

enum { GAP = 10, LEGEND_WIDTH = 150, LEGEND_LINE = 19, CAPTION = 22, LAYERS = 8 };

/* The Mahalanobis distance within which 95% of a Gaussian in two columns lies. */
static const double RADIUS = 2.4477468;

static bool is_within(const axis *a, double value)
{
    return value >= a->low && value <= a->high;
}

/* A path is one shape, whose dots do not darken each other, and the last would hide the rest. So
 * the points go in several layers, each of every colour. */
static void draw_points(svg *picture, const panel *frame, const scene *s, size_t a, size_t b)
{
    const double size = fmax(fmin(frame->width / sqrt((double)s->n_points) / 3, 5.5), 2);
    const size_t layers = s->n_points < 500 ? 2 : LAYERS;
    fprintf(picture->file, "<g stroke-linecap='round' stroke-width='%.1f' stroke-opacity='.55'>\n",
            size);
    for (size_t pass = 0; pass < layers * SVG_COLOURS; pass++) {
        bool begun = false;
        for (size_t i = pass / SVG_COLOURS; i < s->n_points; i += layers) {
            const double x = s->values[i * s->n_shown + a], y = s->values[i * s->n_shown + b];
            if (s->labels[i] % SVG_COLOURS != pass % SVG_COLOURS || !is_within(&frame->x, x) ||
                !is_within(&frame->y, y))
                continue;
            if (!begun)
                fprintf(picture->file, "<path stroke='%s' d='", svg_colour(pass));
            fprintf(picture->file, "M%.1f %.1fh0", panel_x(frame, x), panel_y(frame, y));
            begun = true;
        }
        if (begun)
            fputs("'/>\n", picture->file);
    }
    fputs("</g>\n", picture->file);
}

/* The axes come from the covariance in pixels, as the two scales differ. */
static void draw_ellipse(svg *picture, const panel *frame, const scene *s, size_t j, size_t a,
                         size_t b)
{
    const double across = frame->width / (frame->x.high - frame->x.low);
    const double down = -frame->height / (frame->y.high - frame->y.low);
    const double xx = scene_covariance(s, j, a, a) * across * across;
    const double yy = scene_covariance(s, j, b, b) * down * down;
    const double xy = scene_covariance(s, j, a, b) * across * down;
    const double middle = (xx + yy) / 2, apart = hypot((xx - yy) / 2, xy);
    const double x = panel_x(frame, scene_mean(s, j, a)), y = panel_y(frame, scene_mean(s, j, b));
    fprintf(picture->file,
            "<ellipse transform='translate(%.1f %.1f) rotate(%.2f)' rx='%.1f' ry='%.1f' "
            "stroke='%s'/>\n",
            x, y, atan2(2 * xy, xx - yy) * 90 / M_PI,
            fmin(fmax(RADIUS * sqrt(middle + apart), 0.5), 1e6),
            fmin(fmax(RADIUS * sqrt(middle - apart), 0.5), 1e6), svg_colour(j));
    if (s->model.n_components <= 2 * SVG_COLOURS)
        fprintf(picture->file,
                "<circle cx='%.1f' cy='%.1f' r='3' fill='%s' stroke='" SVG_INK
                "' stroke-width='1'/>\n",
                x, y, svg_colour(j));
}

static void draw_pair(svg *picture, const panel *frame, const scene *s, size_t a, size_t b)
{
    panel_begin(picture, frame);
    draw_points(picture, frame, s, a, b);
    fprintf(picture->file, "<g fill='none' stroke-width='%g'>\n",
            s->model.n_components > 2 * SVG_COLOURS ? 0.7 : 1.6);
    for (size_t j = 0; j < s->model.n_components; j++)
        draw_ellipse(picture, frame, s, j, a, b);
    fputs("</g>\n", picture->file);
    panel_end(picture, frame);
}

static void draw_column(svg *picture, const panel *frame, const scene *s, const histogram *bins)
{
    panel_begin(picture, frame);
    draw_density(picture, frame, s, bins);
    panel_end(picture, frame);
}

static void draw_legend(svg *picture, const scene *s, double left, double top)
{
    const size_t k = s->model.n_components;
    char text[64];
    svg_text(picture, left, top += 12, (svg_style){0}, "component");
    svg_text(picture, left + 122, top, (svg_style){.anchor = SVG_END}, "weight");
    for (size_t j = 0; j < k && j < SVG_COLOURS; j++) {
        top += LEGEND_LINE;
        svg_marker(picture, left + 6, top - 4, 0, svg_colour(j), true);
        snprintf(text, sizeof text, "%zu", j);
        svg_text(picture, left + 18, top, (svg_style){0}, text);
        snprintf(text, sizeof text, s->model.weights[j] < 0.001 ? "%.1g%%" : "%.1f%%",
                 100 * s->model.weights[j]);
        svg_text(picture, left + 122, top, (svg_style){.anchor = SVG_END}, text);
    }
    snprintf(text, sizeof text, "and %zu more", k - SVG_COLOURS);
    if (k > SVG_COLOURS)
        svg_text(picture, left, top + LEGEND_LINE, (svg_style){0}, text);
}

static size_t count_outside(const scene *s, size_t n)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        bool outside = false;
        for (size_t a = 0; a < s->n_shown; a++) {
            const double value = s->values[i * s->n_shown + a];
            outside |= !isnan(value) && !is_within(s->axes + a, value);
        }
        count += outside;
    }
    return count;
}

static void draw_caption(svg *picture, const scene *s, double width, double height)
{
    const size_t drawn = s->n_shown == 1 ? s->n_sampled : s->n_points;
    const size_t outside = count_outside(s, drawn);
    char rows[80] = "", far[64] = "";
    if (drawn < s->n_rows)
        snprintf(rows, sizeof rows, "A sample of %zu of %zu rows", drawn, s->n_rows);
    else if (drawn > 0)
        snprintf(rows, sizeof rows, "%zu row%s", drawn, plural(drawn));
    if (outside > 0)
        snprintf(far, sizeof far, " (%zu off the scale)", outside);
    OWNED char *text = format_text("%s%s%s%s", rows, far, *rows ? ", by likeliest component. " : "",
                                   s->n_shown == 1 ? "The black line is the mixture's density."
                                                   : "Each ellipse holds 95% of its component.");
    svg_text(picture, 16, height - 10, (svg_style){.size = 11, .room = width - 32}, text);
}

static void draw_grid(svg *picture, const scene *s, panel first)
{
    for (size_t b = 0; b < s->n_shown; b++) {
        for (size_t a = 0; a <= b; a++) {
            panel frame = first;
            frame.left += (double)a * (first.width + GAP);
            frame.top += (double)b * (first.height + GAP);
            frame.x = s->axes[a];
            frame.y = s->axes[b];
            frame.x.unnumbered = b + 1 < s->n_shown;
            frame.x.label = frame.x.unnumbered ? NULL : frame.x.label;
            frame.y.unnumbered = a > 0;
            frame.y.label = a > 0 ? NULL : frame.y.label;
            if (a < b) {
                draw_pair(picture, &frame, s, a, b);
                continue;
            }
            const histogram bins = plan_histogram(s, a, frame.width);
            frame.y = (axis){0, bins.heights.high, a ? NULL : "density", .unnumbered = true};
            draw_column(picture, &frame, s, &bins);
        }
    }
}

bool draw_mixture(const scene *s, const char *path)
{
    const size_t m = s->n_shown, k = s->model.n_components;
    const double across = m > 2 ? (double)m : 1, cell = fmax(round(720 / across), 140);
    panel first = {
        0,          PANEL_HEAD, m > 2 ? cell : 560, m > 2 ? 0.85 * cell : m == 2 ? 440 : 340,
        s->axes[0], s->axes[1]};
    const histogram bins = plan_histogram(s, 0, first.width);
    if (m == 1)
        first.y = bins.heights;
    first.left = axis_margin(&first.y, first.height);
    for (size_t b = 2; b < m; b++)
        first.left = fmax(first.left, axis_margin(s->axes + b, first.height));
    const double right = first.left + across * (first.width + GAP);
    const double width = right + (m > 2 ? 14 : LEGEND_WIDTH);
    const double height = PANEL_HEAD + across * (first.height + GAP) - GAP + PANEL_FOOT + CAPTION;

    svg picture;
    OWNED char *title =
        format_text("%zu component%s, %s covariance", k, plural(k), covariance_name(s->form));
    svg_begin(&picture, width, height, title);
    if (m == 1)
        draw_column(&picture, &first, s, &bins);
    else if (m == 2)
        draw_pair(&picture, &first, s, 0, 1);
    else
        draw_grid(&picture, s, first);
    draw_legend(&picture, s, width - LEGEND_WIDTH + (m > 2 ? 4 : 10), PANEL_HEAD);
    draw_caption(&picture, s, width, height);
    return svg_finish(&picture, path);
}
