#include "display/shapes.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"

bmx_drawing *bmx_drawing_alloc(size_t k)
{
    const size_t most = 2 * k + BMX_COLOURS + 3;
    bmx_drawing *made = bmx_alloc(1, sizeof *made + most * sizeof(bmx_shape));
    if (made)
        *made = (bmx_drawing){.shapes = (bmx_shape *)(made + 1)};
    return made;
}

bmx_status bmx_add_shape(bmx_drawing *drawing, bmx_shape shape)
{
    const size_t n = shape.n_points;
    double *points = bmx_alloc(2 * n, sizeof *points);
    if (!points)
        return bmx_fail_memory("the picture");
    shape.x = memcpy(points, shape.x, n * sizeof *points);
    shape.y = memcpy(points + n, shape.y, n * sizeof *points);
    ((bmx_shape *)drawing->shapes)[drawing->n_shapes++] = shape;
    return BMX_OK;
}

void bmx_drawing_free(bmx_drawing *drawing)
{
    for (size_t i = 0; drawing && i < drawing->n_shapes; i++)
        free((void *)drawing->shapes[i].x);
    free(drawing);
}
