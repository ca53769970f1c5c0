#include "display/panels.h"

#include "core/error.h"
#include "core/modes.h"

static const double OUTSIDE = 0.05; /* of a component, beyond its ellipse */

/* More means than this would hide the rows. */
enum { MOST_MEANS = 64 };

/* The half axes are the columns of the covariance's Cholesky factor. */
static bmx_status draw_ellipse(const bmx_scene *s, size_t j, size_t a, size_t b, bmx_drawing *out)
{
    const double across = sqrt(bmx_shown_covariance(s, j, a, a));
    const double along = bmx_shown_covariance(s, j, a, b) / across;
    const double up = sqrt(fmax(bmx_shown_covariance(s, j, b, b) - along * along, 0));
    const double radius = bmx_distance_for(bmx_shown_df(s, j), 0, -log(OUTSIDE));
    const double x[] = {bmx_shown_mean(s, j, a), radius * across, 0};
    const double y[] = {bmx_shown_mean(s, j, b), radius * along, radius * up};
    return bmx_add_shape(out, (bmx_shape){BMX_SHAPE_ELLIPSE, (int64_t)j, 3, x, y});
}

static bmx_status draw_pair(const bmx_scene *s, const double *limits, size_t a, size_t b,
                            bmx_drawing *out)
{
    const size_t k = s->model->k;
    if (s->contours)
        BMX_TRY(bmx_draw_contours(s, limits, a, b, out));
    for (size_t j = 0; j < k && !s->contours; j++)
        BMX_TRY(draw_ellipse(s, j, a, b, out));
    for (size_t j = 0; j < k && k <= MOST_MEANS; j++) {
        const double x = bmx_shown_mean(s, j, a), y = bmx_shown_mean(s, j, b);
        BMX_TRY(bmx_add_shape(out, (bmx_shape){BMX_SHAPE_MEAN, (int64_t)j, 1, &x, &y}));
    }
    return BMX_OK;
}

bmx_status bmx_draw_panel(const bmx_scene *scene, const double *limits, size_t a, size_t b,
                          bmx_drawing **drawing)
{
    BMX_DEFAULT_MODES;
    bmx_scene s;
    BMX_TRY(bmx_import_scene(scene, &s));
    BMX_REQUIRE(limits && drawing, "limits and drawing");
    if (a >= s.n_shown || b >= s.n_shown)
        return bmx_fail(BMX_ERR_ARGUMENT, "a scene of %zu columns has no panel of %zu and %zu",
                        s.n_shown, a, b);
    for (size_t c = 0; c < s.n_shown; c++)
        BMX_TRY(bmx_check_axis(&s, c, limits[2 * c], limits[2 * c + 1]));
    bmx_drawing *made = bmx_drawing_alloc(s.model->k);
    if (!made)
        return bmx_fail_memory("the picture");
    const bmx_status status =
        a == b ? bmx_draw_densities(&s, limits, a, made) : draw_pair(&s, limits, a, b, made);
    if (status == BMX_OK)
        *drawing = made;
    else
        bmx_drawing_free(made);
    return status;
}
