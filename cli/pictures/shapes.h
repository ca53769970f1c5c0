/* What goes inside the panel of a mixture: the rows' points, and the library's shapes. */
#ifndef CLI_PICTURES_SHAPES_H
#define CLI_PICTURES_SHAPES_H

#include "output/panel.h"
#include "pictures/scene.h"

/* Grey for a row of no group. */
const char *group_colour(int64_t group);

/* Shown column b against a. */
void draw_points(svg *picture, const panel *frame, const scene *s, size_t a, size_t b);

void draw_shapes(svg *picture, const panel *frame, const scene *s, const bmx_drawing *drawing);

#endif
