/* An SVG picture, built in memory. Lengths are in pixels, from the top left corner. */
#ifndef CLI_OUTPUT_SVG_H
#define CLI_OUTPUT_SVG_H

#include <stdbool.h>
#include <stdio.h>

#define SVG_INK "#222"
enum { SVG_FONT_SIZE = 12 };

typedef struct {
    FILE *file; /* for elements of your own; users' text must go through svg_text() */
    char *bytes;
    size_t size;
} svg;

/* Starts a white picture, with `title` as its heading. The struct must not move after this. */
void svg_begin(svg *picture, double width, double height, const char *title);

/* Ends the picture, saves it as save_bytes() does, and frees it. */
bool svg_finish(svg *picture, const char *path);

typedef struct {
    enum { SVG_START, SVG_MIDDLE, SVG_END } anchor;
    bool upward;
    double size; /* of the font; 0 means SVG_FONT_SIZE */
    double room; /* longer text is made smaller, then cut short; 0 means no limit */
} svg_style;

/* One line of any bytes, which stay text. */
void svg_text(svg *picture, double x, double y, svg_style style, const char *text);

/* About how wide that is in the usual font. */
double svg_text_width(const char *text);

/* One of bmx_colours(). */
const char *svg_colour(size_t index);

/* A circle, square, triangle or diamond, by `shape`, which repeats too. */
void svg_marker(svg *picture, double x, double y, size_t shape, const char *colour, bool filled);

#endif
