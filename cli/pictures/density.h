/* One column's histogram, stacked by component, under the mixture's density. */
#ifndef CLI_PICTURES_DENSITY_H
#define CLI_PICTURES_DENSITY_H

#include "pictures/scene.h"

enum { MAX_BINS = 100 };

typedef struct {
    size_t column; /* of those shown */
    size_t n_bins;
    double start, width;
    double per_weight; /* the height that a row of weight 1 adds */
    axis heights;
} histogram;

/* Chooses bins for a panel of this width, and the upright axis. */
histogram plan_histogram(const scene *s, size_t column, double panel_width);

void draw_density(svg *picture, const panel *frame, const scene *s, const histogram *bins);

#endif
