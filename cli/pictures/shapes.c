#include "pictures/shapes.h"

#include <math.h>

#include "output/model.h"

enum { LAYERS = 8, FEW_COMPONENTS = 6, MANY_COMPONENTS = 64 };

const char *group_colour(int64_t group)
{
    return group < 0 ? "#999" : svg_colour((size_t)group);
}

/* Where the colours stand for classes, the components have none. */
static const char *component_colour(const scene *s, const bmx_shape *shape)
{
    return s->class_column ? "#555" : group_colour(shape->index);
}

static bool is_within(const axis *a, double value)
{
    return value >= a->low && value <= a->high;
}

/* A path is one shape, whose dots do not darken each other, and the last would hide the rest. So
 * the points go in several layers, each of every colour. */
void draw_points(svg *picture, const panel *frame, const scene *s, size_t a, size_t b)
{
    const double size = fmax(fmin(frame->width / sqrt((double)s->n_points) / 3, 5.5), 2);
    const size_t layers = s->n_points < 500 ? 2 : LAYERS;
    int64_t last = -1;
    for (size_t i = 0; i < s->n_points; i++)
        last = s->groups[i] % BMX_COLOURS > last ? s->groups[i] % BMX_COLOURS : last;
    fprintf(picture->file, "<g stroke-linecap='round' stroke-width='%.1f' stroke-opacity='.6'>\n",
            size);
    for (size_t pass = 0; pass < layers * (size_t)(last + 2); pass++) {
        const int64_t colour = (int64_t)pass % (last + 2) - 1;
        bool begun = false;
        for (size_t i = pass / (size_t)(last + 2); i < s->n_points; i += layers) {
            const double x = s->values[i * s->n_shown + a], y = s->values[i * s->n_shown + b];
            if (s->groups[i] % BMX_COLOURS != colour || !is_within(&frame->x, x) ||
                !is_within(&frame->y, y))
                continue;
            if (!begun)
                fprintf(picture->file, "<path stroke='%s' d='", group_colour(colour));
            fprintf(picture->file, "M%.1f %.1fh0", panel_x(frame, x), panel_y(frame, y));
            begun = true;
        }
        if (begun)
            fputs("'/>\n", picture->file);
    }
    fputs("</g>\n", picture->file);
}

/* `below` is null for the lowest. */
static void draw_bars(svg *picture, const panel *frame, const bmx_shape *bars, const double *below)
{
    fprintf(picture->file, "<path fill='%s' fill-opacity='.45' d='", group_colour(bars->index));
    for (size_t i = 0; i + 1 < bars->n_points; i++) {
        const double bottom = below ? below[i] : 0;
        if (bars->y[i] > bottom)
            fprintf(picture->file, "M%.1f %.1fV%.1fH%.1fV%.1fz", panel_x(frame, bars->x[i]) + 0.3,
                    panel_y(frame, bottom), panel_y(frame, bars->y[i]),
                    panel_x(frame, bars->x[i + 1]) - 0.3, panel_y(frame, bottom));
    }
    fputs("'/>\n", picture->file);
}

/* SVG takes the principal axes, which are those in pixels, as the two scales differ. */
static void draw_ellipse(svg *picture, const panel *frame, const bmx_shape *e, const char *colour,
                         double width)
{
    const double across = frame->width / (frame->x.high - frame->x.low);
    const double down = -frame->height / (frame->y.high - frame->y.low);
    const double ux = e->x[1] * across, uy = e->y[1] * down, vx = e->x[2] * across,
                 vy = e->y[2] * down;
    const double xx = ux * ux + vx * vx, yy = uy * uy + vy * vy, xy = ux * uy + vx * vy;
    const double major = sqrt((xx + yy) / 2 + hypot((xx - yy) / 2, xy));
    const double x = frame->left + (e->x[0] - frame->x.low) * across,
                 y = frame->top + (e->y[0] - frame->y.high) * down;
    if (fabs(x) + fabs(y) + major < 1e7) /* or else the limits are far too close to show it */
        fprintf(picture->file,
                "<ellipse transform='translate(%.1f %.1f) rotate(%.3f)' rx='%.1f' ry='%.1f' "
                "fill='none' stroke='%s' stroke-width='%g'/>\n",
                x, y, atan2(2 * xy, xx - yy) * 90 / M_PI, fmax(major, 0.5),
                fmax(fabs(ux * vy - uy * vx) / major, 0.5), colour, width);
}

/* A large panel numbers the means, unless a few colours tell them apart. */
static void draw_mean(svg *picture, const panel *frame, const scene *s, const bmx_shape *mean)
{
    const double x = panel_x(frame, *mean->x), y = panel_y(frame, *mean->y);
    const bool numbered =
        s->n_shown == 2 &&
        (s->class_column || parameters_of(s->model).n_components > FEW_COMPONENTS);
    const char *colour = component_colour(s, mean);
    fprintf(picture->file, "<circle cx='%.1f' cy='%.1f' r='%d' fill='%s' stroke='%s'/>\n", x, y,
            numbered ? 7 : 3, numbered ? "#fff" : colour, numbered ? colour : SVG_INK);
    char text[24];
    snprintf(text, sizeof text, "%zu", (size_t)mean->index);
    if (numbered)
        svg_text(picture, x, y + 3.2, (svg_style){SVG_MIDDLE, .size = 9}, text);
}

void draw_shapes(svg *picture, const panel *frame, const scene *s, const bmx_drawing *drawing)
{
    const double width = parameters_of(s->model).n_components > MANY_COMPONENTS ? 0.7 : 1.5;
    const double *below = NULL;
    for (const bmx_shape *shape = drawing->shapes; shape < drawing->shapes + drawing->n_shapes;
         shape++) {
        switch (shape->kind) {
        case BMX_SHAPE_BARS:
            draw_bars(picture, frame, shape, below);
            below = shape->y;
            break;
        case BMX_SHAPE_CURVE:
            panel_line(picture, frame, shape->x, shape->y, shape->n_points,
                       component_colour(s, shape), s->class_column ? 0.8 : width);
            break;
        case BMX_SHAPE_DENSITY:
            panel_line(picture, frame, shape->x, shape->y, shape->n_points, SVG_INK,
                       s->n_shown == 1 ? 1.6 : 1.1);
            break;
        case BMX_SHAPE_ELLIPSE:
            draw_ellipse(picture, frame, shape, component_colour(s, shape), width);
            break;
        case BMX_SHAPE_CONTOUR:
            panel_line(picture, frame, shape->x, shape->y, shape->n_points, SVG_INK,
                       (s->n_shown == 2 ? 1.6 : 1.1) * (1 - (double)shape->index / 160));
            break;
        case BMX_SHAPE_MEAN:
            draw_mean(picture, frame, s, shape);
        }
    }
}
