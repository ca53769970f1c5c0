/* The layout of a mixture's picture: its panels, legend and caption. */
#include <math.h>

#include "output/model.h"
#include "pictures/pictures.h"
#include "pictures/shapes.h"
#include "support/memory.h"
#include "support/message.h"

enum { GAP = 10, LEGEND_WIDTH = 136, LEGEND_LINE = 19, LEGEND_COLUMNS = 3, CAPTION = 22 };

typedef struct {
    size_t n_groups; /* with one for the rows of no group, if there are any */
    size_t n_named;  /* the others */
    size_t lines, n_columns;
    double width; /* of a column */
} legend;

static legend plan_legend(const scene *s, double height)
{
    legend l = {.n_named =
                    s->class_column ? s->classes.n_classes : parameters_of(s->model).n_components};
    l.n_groups = l.n_named + (!s->class_column && parameters_of(s->model).noise_box);
    for (size_t i = 0; i < s->n_sampled; i++)
        l.n_groups = s->groups[i] < 0 ? l.n_named + 1 : l.n_groups;
    l.n_columns =
        (size_t)fmin(ceil((double)l.n_groups / floor(height / LEGEND_LINE - 1)), LEGEND_COLUMNS);
    l.lines =
        (size_t)fmin(ceil((double)l.n_groups / (double)l.n_columns), height / LEGEND_LINE - 1);
    l.width = LEGEND_WIDTH;
    for (size_t j = 0; j < s->classes.n_classes; j++)
        l.width =
            fmin(fmax(l.width, ceil(svg_text_width(s->classes.names[j])) + 25), 2.2 * LEGEND_WIDTH);
    return l;
}

/* A component is listed with its weight. */
static void draw_entry(svg *picture, const scene *s, int64_t group, double left, double y,
                       double width)
{
    char text[32];
    svg_marker(picture, left + 6, y - 4, 0, group_colour(group), true);
    snprintf(text, sizeof text, "%zu", (size_t)group);
    svg_text(picture, left + 18, y, (svg_style){.room = width - 24},
             group < 0         ? (s->class_column ? "unknown" : "noise")
             : s->class_column ? s->classes.names[group]
                               : text);
    if (s->class_column)
        return;
    const bmx_parameters model = parameters_of(s->model);
    const double weight = group < 0 ? model.noise_weight : model.weights[group];
    snprintf(text, sizeof text, weight < 0.001 ? "%.1g%%" : "%.1f%%", 100 * weight);
    svg_text(picture, left + 116, y, (svg_style){.anchor = SVG_END}, text);
}

static void draw_legend(svg *picture, const scene *s, legend l, double left)
{
    const size_t room = l.lines * l.n_columns;
    for (size_t i = 0; i < l.n_groups && i < room; i++) {
        const size_t column = i / l.lines, line = i % l.lines;
        const double x = left + (double)column * l.width, top = PANEL_HEAD + 12;
        const double y = top + (double)(line + 1) * LEGEND_LINE;
        if (line == 0 && (column == 0 || !s->class_column))
            svg_text(picture, x, top, (svg_style){.room = l.width - 6},
                     s->class_column ? s->class_column : "component");
        if (line == 0 && !s->class_column)
            svg_text(picture, x + 116, top, (svg_style){.anchor = SVG_END}, "weight");
        OWNED char *rest = format_text("and %zu more", l.n_groups - i);
        if (i + 1 == room && room < l.n_groups)
            svg_text(picture, x, y, (svg_style){0}, rest);
        else
            draw_entry(picture, s, i < l.n_named ? (int64_t)i : -1, x, y, l.width);
    }
}

static size_t count_outside(const scene *s, size_t n)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        bool outside = false;
        for (size_t a = 0; a < s->n_shown; a++) {
            const double value = s->values[i * s->n_shown + a];
            outside |= value < s->limits[2 * a] || value > s->limits[2 * a + 1];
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
    OWNED char *text =
        format_text("%s%s%s%s", rows, far,
                    !*rows            ? ""
                    : s->class_column ? ". "
                                      : ", by likeliest component. ",
                    s->n_shown == 1 ? "The black line is the mixture's density."
                    : s->contours   ? "Contours hold 25, 50, 75 and 95% of the components."
                                    : "Each ellipse holds 95% of its component.");
    svg_text(picture, 16, height - 10, (svg_style){.size = 11, .room = width - 32}, text);
}

static axis axis_of(const scene *s, size_t a)
{
    return (axis){s->limits[2 * a], s->limits[2 * a + 1], .label = s->names[s->columns[a]]};
}

/* Free it with bmx_drawing_free(). The limits have been checked, so only memory can fail. */
static bmx_drawing *drawing_of(const scene *s, size_t a, size_t b)
{
    const bmx_scene view = scene_view(s);
    bmx_drawing *drawing = NULL;
    bmx_draw_panel(&view, s->limits, a, b, &drawing);
    return allocated(drawing);
}

/* Shown column b against a. In a grid, only the outer panels have numbers and labels. */
static void draw_panel(svg *picture, const scene *s, panel frame, size_t a, size_t b)
{
    bmx_drawing *drawing = drawing_of(s, a, b);
    const bool grid = s->n_shown > 2;
    frame.x = axis_of(s, a);
    frame.x.crowded = grid;
    frame.y = a < b ? axis_of(s, b) : (axis){0, drawing->top, "density", .unnumbered = grid};
    if (b + 1 < s->n_shown)
        frame.x = (axis){frame.x.low, frame.x.high, .unnumbered = true};
    if (a > 0)
        frame.y = (axis){frame.y.low, frame.y.high, .unnumbered = true};
    panel_begin(picture, &frame);
    if (a < b)
        draw_points(picture, &frame, s, a, b);
    draw_shapes(picture, &frame, s, drawing);
    panel_end(picture, &frame);
    bmx_drawing_free(drawing);
}

static double left_margin(const scene *s, double panel_height)
{
    bmx_drawing *alone = s->n_shown == 1 ? drawing_of(s, 0, 0) : NULL;
    double margin =
        alone ? axis_margin(&(axis){0, alone->top, .label = "density"}, panel_height) : 0;
    bmx_drawing_free(alone);
    for (size_t b = 1; b < s->n_shown; b++) {
        const axis y = axis_of(s, b);
        margin = fmax(margin, axis_margin(&y, panel_height));
    }
    return margin;
}

bool draw_mixture(const scene *s, const char *path)
{
    const size_t m = s->n_shown, k = parameters_of(s->model).n_components;
    const bool grid = m > 2;
    const double across = grid ? (double)m : 1, cell = fmax(round(720 / across), 140);
    panel first = {.top = PANEL_HEAD,
                   .width = grid ? cell : 560,
                   .height = grid     ? 0.85 * cell
                             : m == 2 ? 440
                                      : 340};
    first.left = left_margin(s, first.height);
    /* A grid's legend starts in its empty corner. */
    const legend key = plan_legend(s, (first.height + GAP) * (across - grid) - GAP);
    const double right = first.left + across * (first.width + GAP);
    const double key_left = grid ? right - LEGEND_WIDTH : right + GAP;
    const double width = key_left + (double)key.n_columns * key.width + (grid ? 14 : 4);
    const double height = PANEL_HEAD + across * (first.height + GAP) - GAP + PANEL_FOOT + CAPTION;

    svg picture;
    OWNED char *title = format_text("%zu component%s%s, %s covariance", k, plural(k),
                                    parameters_of(s->model).noise_box ? " and noise" : "",
                                    covariance_name(bmx_model_form(s->model)));
    svg_begin(&picture, width, height, title);
    if (!grid)
        draw_panel(&picture, s, first, 0, m - 1);
    for (size_t b = 0; grid && b < m; b++) {
        for (size_t a = 0; a <= b; a++) {
            panel frame = first;
            frame.left += (double)a * (first.width + GAP);
            frame.top += (double)b * (first.height + GAP);
            draw_panel(&picture, s, frame, a, b);
        }
    }
    draw_legend(&picture, s, key, key_left);
    draw_caption(&picture, s, width, height);
    return svg_finish(&picture, path);
}
