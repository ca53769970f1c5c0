/* The shapes of a panel. `limits` are all the scene's. */
#ifndef BMX_DISPLAY_PANELS_H
#define BMX_DISPLAY_PANELS_H

#include "display/scene.h"
#include "display/shapes.h"

/* Column a's stacked histogram under the densities, and the top of their axis. */
bmx_status bmx_draw_densities(const bmx_scene *s, const double *limits, size_t a, bmx_drawing *out);

bmx_status bmx_draw_contours(const bmx_scene *s, const double *limits, size_t a, size_t b,
                             bmx_drawing *out);

#endif
