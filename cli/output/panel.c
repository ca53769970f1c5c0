#include "output/panel.h"

#include <float.h>
#include <math.h>

enum { MAX_TICKS = 24, LABEL_ROOM = 26 };

typedef struct {
    size_t count;
    double values[MAX_TICKS];
    char texts[MAX_TICKS][40];
    double widest;
} ticks;

axis axis_around(double low, double high, const char *label)
{
    double margin = 0.04 * high - 0.04 * low;
    if (margin < 1e-14 * fabs(low) || margin < DBL_MIN)
        margin = low == 0 ? 1 : fmax(0.01 * fabs(low), DBL_MIN);
    return (axis){
        .low = fmax(low - margin, -DBL_MAX), .high = fmin(high + margin, DBL_MAX), .label = label};
}

/* Halving first keeps the widest axis from overflowing. */
static double fraction_of(const axis *a, double value)
{
    return (value / 2 - a->low / 2) / (a->high / 2 - a->low / 2);
}

static void write_tick(char *text, size_t size, double value, double step, double largest)
{
    const int last = (int)floor(log10(step) + 1e-9), first = (int)floor(log10(largest));
    const char *sign = value < 0 ? "−" : "";
    if (value == 0 && (last >= 0 || last < -5))
        snprintf(text, size, "0");
    else if (last >= -5 && (first < 8 || first - last > 4) && first < 16)
        snprintf(text, size, "%s%.*f", sign, last < 0 ? -last : 0, fabs(value));
    else
        snprintf(text, size, "%s%.*g", sign, (int)fmin(fmax(first - last + 1, 1), 17), fabs(value));
}

static ticks ticks_by(const axis *a, double step)
{
    ticks made = {0};
    const double first = ceil(a->low / step), largest = fmax(fabs(a->low), fabs(a->high));
    for (; made.count < MAX_TICKS && (first + (double)made.count) * step <= a->high; made.count++) {
        char *text = made.texts[made.count];
        made.values[made.count] = (first + (double)made.count) * step;
        write_tick(text, sizeof *made.texts, made.values[made.count], step, largest);
        made.widest = fmax(made.widest, svg_text_width(text));
    }
    return made;
}

/* The closest ticks, 1, 2 or 5 times a power of ten apart, whose numbers have room. */
static ticks choose_ticks(const axis *a, double length, bool upright)
{
    static const double multiples[] = {1, 2, 5};
    const double per_pixel = (a->high / 2 - a->low / 2) / length * 2;
    const double power = floor(log10(10 * per_pixel));
    for (int i = 0;; i++) {
        const double step = multiples[i % 3] * pow(10, power + floor(i / 3.0));
        const double gap = step / per_pixel;
        if (gap < fmax(a->whole ? 24 : 30, length / 11) || (a->whole && step < 1))
            continue;
        const ticks found = ticks_by(a, step);
        if (upright || gap >= found.widest + 10 || found.count < 2)
            return found;
    }
}

double axis_margin(const axis *y, double length)
{
    return 12 + (y->unnumbered ? 0 : choose_ticks(y, length, true).widest + 6) +
           (y->label ? LABEL_ROOM : 0);
}

/* Far points are pulled in, so that no number grows long. */
static double pixels(double fraction, double length)
{
    return fmax(fmin(fraction, 1e3), -1e3) * length;
}

double panel_x(const panel *frame, double x)
{
    return frame->left + pixels(fraction_of(&frame->x, x), frame->width);
}

double panel_y(const panel *frame, double y)
{
    return frame->top + frame->height - pixels(fraction_of(&frame->y, y), frame->height);
}

static void draw_numbers(svg *picture, const panel *f, const ticks *across, const ticks *up)
{
    const double bottom = f->top + f->height;
    for (size_t i = 0; !f->x.unnumbered && i < across->count; i++) {
        const double x = panel_x(f, across->values[i]);
        const double room = fmin(x - f->left, f->left + f->width - x) + 3;
        if (!f->x.crowded || across->count < 3 || svg_text_width(across->texts[i]) < 2 * room)
            svg_text(picture, x, bottom + 16, (svg_style){SVG_MIDDLE, .size = 11},
                     across->texts[i]);
    }
    for (size_t i = 0; !f->y.unnumbered && i < up->count; i++)
        svg_text(picture, f->left - 6, panel_y(f, up->values[i]) + 4,
                 (svg_style){SVG_END, .size = 11}, up->texts[i]);
}

void panel_begin(svg *picture, const panel *f)
{
    const ticks across = choose_ticks(&f->x, f->width, false);
    const ticks up = choose_ticks(&f->y, f->height, true);
    fputs("<path stroke='#e9e9e9' d='", picture->file);
    for (size_t i = 0; i < across.count; i++)
        fprintf(picture->file, "M%.1f %.1fv%.1f", panel_x(f, across.values[i]), f->top, f->height);
    for (size_t i = 0; i < up.count; i++)
        fprintf(picture->file, "M%.1f %.1fh%.1f", f->left, panel_y(f, up.values[i]), f->width);
    fputs("'/>\n", picture->file);
    draw_numbers(picture, f, &across, &up);
    if (f->x.label)
        svg_text(picture, f->left + f->width / 2, f->top + f->height + 36,
                 (svg_style){SVG_MIDDLE, .room = f->width}, f->x.label);
    if (f->y.label)
        svg_text(picture, LABEL_ROOM, f->top + f->height / 2,
                 (svg_style){SVG_MIDDLE, .upward = true, .room = f->height}, f->y.label);
    /* An inner svg element clips, and this view box keeps the picture's coordinates. */
    fprintf(picture->file,
            "<svg x='%.1f' y='%.1f' width='%.1f' height='%.1f' viewBox='%.1f %.1f %.1f %.1f'>\n",
            f->left, f->top, f->width, f->height, f->left, f->top, f->width, f->height);
}

void panel_end(svg *picture, const panel *f)
{
    fprintf(picture->file,
            "</svg>\n<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='none' "
            "stroke='#999'/>\n",
            f->left, f->top, f->width, f->height);
}

void panel_line(svg *picture, const panel *frame, const double *x, const double *y, size_t count,
                const char *colour, double width)
{
    fprintf(picture->file, "<path fill='none' stroke='%s' stroke-width='%g' d='", colour, width);
    for (size_t i = 0; i < count; i++)
        if (isfinite(y[i]))
            fprintf(picture->file, "%c%.1f %.1f", i > 0 && isfinite(y[i - 1]) ? ' ' : 'M',
                    panel_x(frame, x[i]), panel_y(frame, y[i]));
    fputs("'/>\n", picture->file);
}
