/* The colours and geometry of pictures. Columns and groups are counted as the library does. */
#include "call.h"

void task_colours(call *c)
{
    uint32_t colours[BMX_COLOURS];
    bmx_colours(BMX_COLOURS, colours);
    double *out = add_space(c->result, "colours", BMX_COLOURS);
    for (size_t i = 0; i < BMX_COLOURS; i++)
        out[i] = colours[i];
}

void task_telling_columns(call *c)
{
    const size_t count = (size_t)number(c->arguments, "count", 1);
    size_t *columns = (size_t *)R_alloc(count, sizeof *columns);
    check(c, bmx_telling_columns(given_model(c), count, columns));
    double *out = add_space(c->result, "columns", count);
    for (size_t a = 0; a < count; a++)
        out[a] = (double)columns[a];
}

static bmx_scene given_scene(call *c)
{
    SEXP given = member(c->arguments, "scene");
    const size_t n = extent(given, "rows", 1);
    bmx_scene scene = {.size = sizeof scene, .model = given_model(c), .n_rows = n};
    scene.columns = sizes(given, "columns", &scene.n_shown);
    scene.values = doubles(given, "rows", n * scene.n_shown);
    scene.weights = doubles(given, "weights", n);
    scene.contours = flag(given, "contours");
    const double *groups = doubles(given, "groups", n);
    int64_t *whole = (int64_t *)R_alloc(n, sizeof *whole);
    for (size_t i = 0; i < n; i++)
        whole[i] = (int64_t)groups[i];
    scene.groups = whole;
    return scene;
}

void task_limits(call *c)
{
    const bmx_scene scene = given_scene(c);
    const double *given = doubles(c->arguments, "limits", 2 * scene.n_shown);
    SEXP limits = add_array(c->result, "limits", given, 2, (size_t[]){scene.n_shown, 2});
    check(c, bmx_scene_limits(&scene, REAL(limits)));
}

void task_panel(call *c)
{
    static const char *const KINDS[] = {
        [BMX_SHAPE_BARS] = "bars",       [BMX_SHAPE_CURVE] = "curve",
        [BMX_SHAPE_DENSITY] = "density", [BMX_SHAPE_ELLIPSE] = "ellipse",
        [BMX_SHAPE_CONTOUR] = "contour", [BMX_SHAPE_MEAN] = "mean"};
    const bmx_scene scene = given_scene(c);
    const double *limits = doubles(c->arguments, "limits", 2 * scene.n_shown);
    const double *axes = doubles(c->arguments, "axes", 2);
    check(c, bmx_draw_panel(&scene, limits, (size_t)axes[0], (size_t)axes[1], &c->drawing));

    add_number(c->result, "top", c->drawing->top);
    SEXP shapes = add(c->result, "shapes", Rf_allocVector(VECSXP, (R_xlen_t)c->drawing->n_shapes));
    for (size_t i = 0; i < c->drawing->n_shapes; i++) {
        const bmx_shape *shape = c->drawing->shapes + i;
        SEXP record = PROTECT(new_record());
        add_strings(record, "kind", KINDS + shape->kind, 1);
        add_number(record, "index", (double)shape->index);
        add_doubles(record, "x", shape->x, shape->n_points);
        add_doubles(record, "y", shape->y, shape->n_points);
        SET_VECTOR_ELT(shapes, (R_xlen_t)i, record_as_list(record));
        UNPROTECT(1);
    }
}
