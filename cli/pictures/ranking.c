#include <math.h>

#include "output/model.h"
#include "output/panel.h"
#include "pictures/pictures.h"
#include "support/memory.h"

enum { HEIGHT = 320, LEGEND_HEIGHT = 26, SUBTITLE = 16, CLOSE_RIVALS = 8, LEGEND_ACROSS = 5 };

/* The lowest and highest criterion of the best `count` fits. */
static axis axis_for(const ranking *r, size_t count, const char *label)
{
    const double low = ranking_value(r, r->candidates),
                 high = ranking_value(r, r->candidates + count - 1);
    const double margin = fmax(0.02 * (high - low), 0.5);
    return axis_around(low - margin, high + margin, label);
}

static void mark_form(svg *picture, double x, double y, bmx_form form, bool filled)
{
    svg_marker(picture, x, y, form, svg_colour(form), filled);
}

static void draw_form(svg *picture, const panel *frame, const ranking *r, bmx_form form)
{
    double *x = allocate(2 * r->n_counts, sizeof *x), *y = x + r->n_counts;
    for (size_t i = 0; i < r->n_counts; i++) {
        const bmx_candidate *c = ranking_find(r, r->counts[i], form);
        x[i] = (double)r->counts[i];
        y[i] = c->flaw ? NAN : ranking_value(r, c);
    }
    panel_line(picture, frame, x, y, r->n_counts, svg_colour(form), 1.6);
    for (size_t i = 0; i < r->n_counts; i++) {
        const bmx_candidate *c = ranking_find(r, r->counts[i], form);
        if (c->model)
            mark_form(picture, panel_x(frame, x[i]), panel_y(frame, ranking_value(r, c)), form,
                      !c->flaw);
    }
    free(x);
}

static void draw_ring(svg *picture, double x, double y)
{
    fprintf(picture->file,
            "<circle cx='%.1f' cy='%.1f' r='8.5' fill='none' stroke='" SVG_INK
            "' stroke-width='1.3'/>\n",
            x, y);
}

static void draw_panel(svg *picture, const panel *frame, const ranking *r)
{
    panel_begin(picture, frame);
    for (size_t t = 0; t < r->n_forms; t++)
        draw_form(picture, frame, r, r->forms[t]);
    draw_ring(picture, panel_x(frame, (double)r->candidates->n_components),
              panel_y(frame, ranking_value(r, r->candidates)));
    panel_end(picture, frame);
}

/* Returns where the next entry goes. */
static double name_entry(svg *picture, double x, double y, const char *name)
{
    svg_text(picture, x + 13, y + 4, (svg_style){0}, name);
    return x + svg_text_width(name) + 36;
}

static void draw_legend(svg *picture, const ranking *r, const axis *values, double y)
{
    double x = 24;
    for (size_t t = 0; t < r->n_forms; t++) {
        if (t > 0 && t % LEGEND_ACROSS == 0) {
            x = 24;
            y += LEGEND_HEIGHT;
        }
        mark_form(picture, x, y, r->forms[t], true);
        x = name_entry(picture, x, y, covariance_name(r->forms[t]));
    }
    draw_ring(picture, x, y);
    x = name_entry(picture, x, y, "chosen");
    size_t hidden = 0;
    for (const bmx_candidate *c = r->candidates + r->n_sound; c < r->candidates + r->count; c++)
        hidden += ranking_value(r, c) < values->low || ranking_value(r, c) > values->high;
    if (r->n_collapsed == 0)
        return;
    OWNED char *text =
        hidden ? format_text("collapsed (%zu off the scale)", hidden) : format_text("collapsed");
    svg_marker(picture, x, y, 0, SVG_INK, false);
    name_entry(picture, x, y, text);
}

/* The worst fits can be so far behind that the best ones merge. They then get a second panel. */
bool draw_ranking(const ranking *r, const char *path)
{
    OWNED char *label = format_text("%s (lower is better)", ranking_criterion(r));
    const axis all = axis_for(r, r->n_sound, label);
    const axis close = axis_for(r, r->n_sound < CLOSE_RIVALS ? r->n_sound : CLOSE_RIVALS, NULL);
    const bool both = close.high - close.low < 0.2 * (all.high - all.low);
    axis counts = axis_around((double)r->counts[0] - 0.1, (double)r->counts[r->n_counts - 1] + 0.1,
                              "number of components");
    counts.whole = true;
    const panel first = {axis_margin(&all, HEIGHT),
                         PANEL_HEAD + (both ? SUBTITLE : 0),
                         both ? 380 : 620,
                         HEIGHT,
                         counts,
                         all};
    panel second = first;
    second.left += both ? first.width + 8 + axis_margin(&close, HEIGHT) : 0;
    second.y = close;

    svg picture;
    OWNED char *title = ranking_heading(r);
    const double foot = first.top + HEIGHT + PANEL_FOOT;
    const double height = foot + LEGEND_HEIGHT * ceil((double)r->n_forms / LEGEND_ACROSS);
    svg_begin(&picture, second.left + second.width + 20, height, title);
    draw_panel(&picture, &first, r);
    if (both) {
        draw_panel(&picture, &second, r);
        svg_text(&picture, first.left, first.top - 7, (svg_style){0}, "all fits");
        svg_text(&picture, second.left, first.top - 7, (svg_style){0}, "close to the best");
    }
    draw_legend(&picture, r, &all, foot + LEGEND_HEIGHT - 17);
    return svg_finish(&picture, path);
}
