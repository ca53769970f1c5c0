/* The pictures that the command draws. Each is saved as save_bytes() does. */
#ifndef CLI_PICTURES_H
#define CLI_PICTURES_H

#include "output/ranking.h"
#include "pictures/scene.h"

/* A histogram with the density for one column, the rows with the components' ellipses for two, and
 * a grid of both kinds for more. */
bool draw_mixture(const scene *s, const char *path);

/* The criterion against the number of components, with a line for each covariance type. */
bool draw_ranking(const ranking *ranks, const char *path);

#endif
