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

/* The sum of the weights, without any noise's. */
double bmx_gaussian_weight(const bmx_model *model);

double bmx_shown_covariance(const bmx_scene *s, size_t j, size_t a, size_t b);

/* The rows' values in order, without the missing ones. Null if there is no memory; free them. */
double *bmx_shown_values(const bmx_scene *s, size_t a, size_t *count);

#endif
