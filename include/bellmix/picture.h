/* The geometry of a mixture's pictures, in the data's units. docs/pictures.md describes them. */
#ifndef BELLMIX_PICTURE_H
#define BELLMIX_PICTURE_H

#include "bellmix/model.h"

enum { BMX_COLOURS = 256 };

/* Writes `count` colours as 0xRRGGBB, each far from those before it and from grey. They repeat
 * after BMX_COLOURS. */
BMX_API void bmx_colours(size_t count, uint32_t *colours);

/* Writes, in rising order, the `count` columns whose variance between components is the largest
 * beside that within them. */
BMX_API bmx_status bmx_telling_columns(const bmx_model *model, size_t count, size_t *columns);

/* A model in m of its columns, and the rows to show with it, if any. */
typedef struct {
    size_t size;
    const bmx_model *model;
    size_t n_shown;
    const size_t *columns; /* [m] */
    size_t n_rows;
    const double *values;  /* [n][m], with NaN where one is missing */
    const double *weights; /* [n] */
    const int64_t *groups; /* [n] components or classes, from 0; -1 for noise, or none */
    bool contours;         /* in place of ellipses */
} bmx_scene;

/* [m][2] `limits` are the axes' lower and upper ends. Replaces each NaN by one that holds the
 * components, and all the rows but those very far out. */
BMX_API bmx_status bmx_scene_limits(const bmx_scene *scene, double *limits);

typedef enum {
    /* A group's part of a stacked histogram: bar i lies from x[i] to x[i + 1], and rises to y[i]
     * from the previous such shape. Groups that have the same colour are taken together. */
    BMX_SHAPE_BARS = 0,
    BMX_SHAPE_CURVE = 1,   /* a component's weighted density, or for -1 the noise's */
    BMX_SHAPE_DENSITY = 2, /* the mixture's */
    /* Holds 95% of a component. Its outline is c + u cos t + v sin t, for the three points c, u and
     * v. */
    BMX_SHAPE_ELLIPSE = 3,
    /* Lines of equal density around the densest `index` percent of the Gaussians. A point of NaNs
     * ends each. */
    BMX_SHAPE_CONTOUR = 4,
    BMX_SHAPE_MEAN = 5 /* a component's, as one point */
} bmx_shape_kind;

typedef struct {
    bmx_shape_kind kind;
    int64_t index; /* the group, component or percentage */
    size_t n_points;
    const double *x, *y;
} bmx_shape;

/* The library allocates it. */
typedef struct {
    size_t n_shapes;
    const bmx_shape *shapes; /* from the back to the front */
    double top;              /* of an axis of densities */
} bmx_drawing;

/* Draws shown column b against a or, if they are the same, its densities. The rows' points are left
 * to the caller. Shapes may reach past the limits, so clip them. */
BMX_API bmx_status bmx_draw_panel(const bmx_scene *scene, const double *limits, size_t a, size_t b,
                                  bmx_drawing **drawing);

/* Null is allowed. */
BMX_API void bmx_drawing_free(bmx_drawing *drawing);

#endif
