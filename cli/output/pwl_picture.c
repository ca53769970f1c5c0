/* A table above its error curve. */
#include <math.h>

#include "output/panel.h"
#include "output/pwl.h"
#include "support/memory.h"
#include "support/message.h"

enum { WIDTH = 760, TABLE_HEIGHT = 170, ERROR_HEIGHT = 240, GAP = 16, RIGHT = 24, COLUMNS = 640 };

/* A column stands for a run of inputs, and has the extremes of the error over all of them. */
typedef struct {
    size_t count;
    double x[COLUMNS], y[COLUMNS], lowest[COLUMNS], highest[COLUMNS];
} columns;

/* The inputs to show: a stated end of the domain, or else a little past where the table moves. */
static void choose_inputs(const pwl_result *result, double shown[2])
{
    const bmx_pwl_target *target = &result->target;
    const size_t last = result->n_segments - 1;
    const bmx_line *final = &result->lines[last];
    double low = (double)segment_start(result, last && result->segments[0].slope == 0);
    double high = (double)segment_start(result, last);
    if (final->slope != 0) {
        const double limit = copysign(INT16_MAX, final->slope) / target->scale_out;
        high += (limit - final->y) / final->slope * target->scale_in;
    }
    low = fmin(low, result->error.max_error > 0 ? result->error.worst_input : low);
    high = fmax(high, result->error.max_error > 0 ? result->error.worst_input : high);
    const double margin = (high - low) / 4 + 8;
    const double first = target->domain[0] * target->scale_in;
    const double end = target->domain[1] * target->scale_in;
    shown[0] = floor(fmax(isinf(first) ? fmin(low, end) - margin : first, INT32_MIN));
    shown[1] = ceil(fmin(isinf(end) ? fmax(high, first) + margin : end, INT32_MAX));
}

static void fill_columns(const pwl_result *result, columns *out)
{
    double shown[2];
    choose_inputs(result, shown);
    const int64_t origin = (int64_t)shown[0], n_inputs = (int64_t)shown[1] - origin + 1;
    for (int c = 0; c < COLUMNS; c++) {
        const int64_t first = origin + n_inputs * c / COLUMNS;
        const int64_t last = origin + n_inputs * (c + 1) / COLUMNS - 1;
        const int32_t x = (int32_t)(first + (last - first) * c / (COLUMNS - 1));
        bmx_pwl_error error;
        int16_t y = 0;
        if (!error_between(result, first, last, &error) ||
            bmx_pwl_apply(result->table, &x, 1, NULL, &y, NULL) != BMX_OK)
            continue;
        out->x[out->count] = x / result->target.scale_in;
        out->y[out->count] = y / result->target.scale_out;
        out->lowest[out->count] = error.lowest;
        out->highest[out->count++] = error.highest;
    }
}

static void draw_table(svg *picture, const panel *frame, const pwl_result *result, const columns *c)
{
    panel_begin(picture, frame);
    panel_line(picture, frame, c->x, c->y, c->count, svg_colour(0), 1.5);
    for (size_t i = 0; i < result->n_segments; i++) {
        const bmx_line *line = &result->lines[i];
        if (line->x >= frame->x.low && line->x <= frame->x.high)
            fprintf(picture->file, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2\" fill=\"%s\"/>\n",
                    panel_x(frame, line->x), panel_y(frame, line->y), SVG_INK);
    }
    panel_end(picture, frame);
}

static void draw_error(svg *picture, const panel *frame, double max_error, const columns *c)
{
    panel_begin(picture, frame);
    for (int sign = -1; sign <= 1; sign += 2)
        fprintf(picture->file,
                "<path d=\"M%.1f %.1fh%.1f\" stroke=\"%s\" stroke-dasharray=\"4 4\"/>\n",
                frame->left, panel_y(frame, sign * max_error), frame->width, SVG_INK);
    fprintf(picture->file, "<polygon fill=\"%s\" stroke=\"%s\" stroke-linejoin=\"round\" points=\"",
            svg_colour(1), svg_colour(1));
    for (size_t i = 0; i < 2 * c->count; i++) {
        const size_t at = i < c->count ? i : 2 * c->count - 1 - i;
        fprintf(picture->file, "%.1f,%.1f ", panel_x(frame, c->x[at]),
                panel_y(frame, i < c->count ? c->highest[at] : c->lowest[at]));
    }
    fputs("\"/>\n", picture->file);
    panel_end(picture, frame);
}

bool save_pwl_picture(const pwl_result *result, const char *path)
{
    columns c = {0};
    fill_columns(result, &c);
    double low = c.y[0], high = c.y[0];
    for (size_t i = 0; i < c.count; i++) {
        low = fmin(low, c.y[i]);
        high = fmax(high, c.y[i]);
    }
    const double max_error = result->error.max_error;
    const double extent = max_error > 0 ? max_error : 1 / result->target.scale_out;
    panel table = {.top = PANEL_HEAD,
                   .height = TABLE_HEIGHT,
                   .x = axis_around(c.x[0], c.x[c.count ? c.count - 1 : 0], NULL),
                   .y = axis_around(low, high, "table")};
    panel error = {.top = PANEL_HEAD + TABLE_HEIGHT + GAP,
                   .height = ERROR_HEIGHT,
                   .x = table.x,
                   .y = axis_around(-extent, extent, "table - function")};
    table.x.unnumbered = true;
    error.x.label = "x";
    table.left = error.left =
        fmax(axis_margin(&table.y, TABLE_HEIGHT), axis_margin(&error.y, ERROR_HEIGHT));
    table.width = error.width = WIDTH - RIGHT - table.left;

    OWNED char *title = format_text("%s in %zu segment%s: greatest error %.4g", result->function,
                                    result->n_segments, plural(result->n_segments), max_error);
    svg picture;
    svg_begin(&picture, WIDTH, error.top + ERROR_HEIGHT + PANEL_FOOT, title);
    draw_table(&picture, &table, result, &c);
    draw_error(&picture, &error, max_error, &c);
    return svg_finish(&picture, path);
}
