#include "pictures/scene.h"

#include <stdlib.h>

#include "bellmix/evaluate.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"

/* Histograms are of this many rows, or of the points if they are more. */
enum { HISTOGRAM_ROWS = 200000 };

/* Reservoir sampling by an inside-out Fisher-Yates shuffle of which only the first `most` places
 * are stored, so that any prefix of the sample is a uniform sample too. */
static void offer(scene *s, const bmx_rows *rows, size_t row, int64_t group, size_t most,
                  unsigned short random[3])
{
    const size_t place = (size_t)(erand48(random) * (double)++s->n_rows), m = s->n_shown;
    if (s->n_sampled < most) {
        const size_t end = s->n_sampled++;
        for (size_t a = 0; a < m; a++)
            s->values[end * m + a] = s->values[place * m + a];
        s->weights[end] = s->weights[place];
        s->groups[end] = s->groups[place];
    }
    if (place >= most)
        return;
    for (size_t a = 0; a < m; a++)
        s->values[place * m + a] =
            element_at(rows->data, rows->dtype, row * rows->stride + s->columns[a]);
    s->weights[place] = rows->weights ? rows->weights[row] : 1;
    s->groups[place] = group;
}

/* Sets the groups of the input's latest block. */
static bool find_groups(scene *s, const input *in, const bmx_compute *compute, int64_t *groups)
{
    if (!s->class_column) {
        const bmx_outputs outputs = {.size = sizeof outputs, .labels = groups};
        return succeeded(bmx_evaluate(s->model, &in->rows, compute, &outputs), NULL);
    }
    s->classes.n_rows = 0;
    const bool ok = labelling_add(&s->classes, in, MAX_CLASSES);
    for (size_t i = 0; i < s->classes.n_rows; i++)
        groups[i] = s->classes.labels[i];
    return ok;
}

bool scene_read(scene *s, input *in, const bmx_compute *compute, size_t most_points, uint64_t seed)
{
    const size_t most = most_points > HISTOGRAM_ROWS ? most_points : HISTOGRAM_ROWS;
    const size_t block = input_block_rows(in, SIZE_MAX);
    s->values = allocate(most, s->n_shown * sizeof *s->values);
    s->weights = allocate(most, sizeof *s->weights);
    s->groups = allocate(most, sizeof *s->groups);
    s->classes.for_picture = true;
    if (in->table->kept.count > 0)
        s->class_column = format_text("%s", in->table->names[in->table->kept.indices[0]]);
    OWNED int64_t *groups = allocate(block, sizeof *groups);
    unsigned short random[] = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16),
                               (unsigned short)seed};
    bool ok;
    do {
        ok = input_next(in, block) && find_groups(s, in, compute, groups);
        for (size_t i = 0; ok && i < in->rows.n_rows; i++)
            if (!in->rows.weights || in->rows.weights[i] > 0)
                offer(s, &in->rows, i, groups[i], most, random);
    } while (ok && in->table->n_rows > 0);
    labelling_sort(&s->classes, s->groups, s->n_sampled);
    s->n_points = s->n_sampled < most_points ? s->n_sampled : most_points;
    return ok && (s->n_rows > 0 || fail("%s has no rows to draw", in->table->name));
}

bmx_scene scene_view(const scene *s)
{
    return (bmx_scene){sizeof(bmx_scene), s->model,   s->n_shown, s->columns, s->n_sampled,
                       s->values,         s->weights, s->groups,  s->contours};
}

void scene_free(scene *s)
{
    free_texts(s->names, parameters_of(s->model).n_columns);
    free(s->values);
    free(s->weights);
    free(s->groups);
    free(s->class_column);
    labelling_free(&s->classes);
}
