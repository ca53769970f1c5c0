/* A pair of axes in a picture, and lines drawn in their units. */
#ifndef CLI_OUTPUT_PANEL_H
#define CLI_OUTPUT_PANEL_H

#include "output/svg.h"

typedef struct {
    double low, high;  /* finite, and low < high */
    const char *label; /* may be null */
    bool whole;        /* ticks only at whole numbers */
    bool unnumbered;
    bool crowded; /* a level one has neighbours, which its numbers must not reach */
} axis;

/* An axis that holds [low, high] with a small margin, even if the two are equal. */
axis axis_around(double low, double high, const char *label);

/* What an upright axis of this length needs to its left, for its numbers and its label. */
double axis_margin(const axis *y, double length);

/* What a level one needs below it, and what the picture's heading needs. */
enum { PANEL_FOOT = 48, PANEL_HEAD = 44 };

typedef struct {
    double left, top, width, height; /* of the frame */
    axis x, y;
} panel;

/* Draws the grid, numbers and labels; the upright label goes at the left edge of the picture. What
 * follows is clipped to the frame, up to panel_end(). */
void panel_begin(svg *picture, const panel *frame);
void panel_end(svg *picture, const panel *frame);

/* Where values fall in the picture. */
double panel_x(const panel *frame, double x);
double panel_y(const panel *frame, double y);

/* Joins the points with a line of that width. A y that is not finite leaves a gap. */
void panel_line(svg *picture, const panel *frame, const double *x, const double *y, size_t count,
                const char *colour, double width);

#endif
