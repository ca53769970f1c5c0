/* A drawing that is being made. */
#ifndef BMX_DISPLAY_SHAPES_H
#define BMX_DISPLAY_SHAPES_H

#include "bellmix/picture.h"

/* An empty one, with room for any panel of k components. Null if there is no memory. */
bmx_drawing *bmx_drawing_alloc(size_t k);

/* Adds a shape with a copy of the points. */
bmx_status bmx_add_shape(bmx_drawing *drawing, bmx_shape shape);

#endif
