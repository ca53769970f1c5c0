/* What a picture of a mixture shows: some of its columns, and a sample of rows in groups. */
#ifndef CLI_PICTURES_SCENE_H
#define CLI_PICTURES_SCENE_H

#include "bellmix/compute.h"
#include "bellmix/picture.h"
#include "rows/labels.h"

enum { USUAL_SHOWN = 6, MAX_SHOWN = 12, MAX_CLASSES = 48 };

/* Starts as all zero but for the first three. */
typedef struct {
    const bmx_model *model;
    char **names; /* of all the model's columns */
    bool contours;
    size_t n_shown;
    size_t columns[MAX_SHOWN];
    double limits[2 * MAX_SHOWN];

    size_t n_rows;    /* in the data */
    size_t n_sampled; /* in these arrays, in random order */
    size_t n_points;  /* the first so many are drawn as points */
    double *values;   /* [n_sampled][n_shown], with NaN where one is missing */
    double *weights;
    int64_t *groups;
    char *class_column; /* its name; null if the groups are the components */
    labelling classes;
} scene;

/* Reads all of the input, and keeps an even sample, of which `most_points` are to be drawn. The
 * groups are the classes in the input's kept column, if it has one. */
bool scene_read(scene *s, input *in, const bmx_compute *compute, size_t most_points, uint64_t seed);

/* As the library takes it. It points into `s`. */
bmx_scene scene_view(const scene *s);

void scene_free(scene *s);

#endif
