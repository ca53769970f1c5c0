/* Reading a scene, for the parts that draw it. Columns a and b count those shown. */
#ifndef BMX_DISPLAY_SCENE_H
#define BMX_DISPLAY_SCENE_H

#include "bellmix/picture.h"
#include "mixture/model/model.h"

/* Copies the caller's, and checks it. */
bmx_status bmx_import_scene(const bmx_scene *given, bmx_scene *scene);

/* Refuses the ends of column a's axis unless they are finite and rise. */
bmx_status bmx_check_axis(const bmx_scene *s, size_t a, double low, double high);

static inline double bmx_shown_mean(const bmx_scene *s, size_t j, size_t a)
{
    return s->model->means[j * s->model->d + s->columns[a]];
}

/* A component's degrees of freedom, which are infinite for a Gaussian. */
static inline double bmx_shown_df(const bmx_scene *s, size_t j)
{
    return s->model->has_df ? s->model->df[j] : INFINITY;
}

/* How far the log density in m columns is below its peak, at a squared distance of q. */
static inline double bmx_drop_at(double df, double m, double q)
{
    return df == INFINITY ? q / 2 : (df + m) / 2 * log1p(q / df);
}

/* The distance at which it is so far below. With m = 0, that is where a fraction exp(-drop) of a
 * component in two columns lies beyond. */
static inline double bmx_distance_for(double df, double m, double drop)
{
    return sqrt(df == INFINITY ? 2 * drop : df * expm1(fmin(2 * drop / (df + m), 100)));
}

/* The sum of the weights, without any noise's. */
double bmx_gaussian_weight(const bmx_model *model);

double bmx_shown_covariance(const bmx_scene *s, size_t j, size_t a, size_t b);

/* The rows' values in order, without the missing ones. Null if there is no memory; free them. */
double *bmx_shown_values(const bmx_scene *s, size_t a, size_t *count);

#endif
