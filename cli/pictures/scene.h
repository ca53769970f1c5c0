/* What a picture of a mixture shows: some of its columns, and a sample of labelled rows. */
#ifndef CLI_PICTURES_SCENE_H
#define CLI_PICTURES_SCENE_H

#include "bellmix/compute.h"
#include "input/input.h"
#include "output/panel.h"

enum { USUAL_SHOWN = 6, MAX_SHOWN = 12 };

/* Starts as all zero but for `model`, `form` and `names`. */
typedef struct {
    bmx_parameters model;
    bmx_form form;
    char **names; /* of all the model's columns */
    size_t n_shown;
    size_t columns[MAX_SHOWN];
    axis axes[MAX_SHOWN];

    size_t n_rows;    /* in the data */
    size_t n_sampled; /* in these arrays, in random order */
    size_t n_points;  /* the first so many are drawn as points */
    double *values;   /* [n_sampled][n_shown], with NaN where one is missing */
    double *weights;
    size_t *labels;
} scene;

/* Shows all the columns or, of many, those along which the components' means are furthest apart. */
void scene_choose_columns(scene *s);

/* Reads all of the input, and keeps an even sample, of which `most_points` are to be drawn. */
bool scene_read(scene *s, input *in, const bmx_model *model, const bmx_compute *compute,
                size_t most_points, uint64_t seed);

/* Sets the axes to hold the components, and all the rows but those very far out. */
void scene_set_axes(scene *s);

void scene_free(scene *s);

/* Component j's mean in a shown column, and its covariance between two. */
double scene_mean(const scene *s, size_t j, size_t a);
double scene_covariance(const scene *s, size_t j, size_t a, size_t b);

void sort_values(double *values, size_t count);

/* The sample's values in a shown column, in order, without the missing ones. Free them. */
double *scene_sorted(const scene *s, size_t a, size_t *count);

#endif
