#include "pictures/scene.h"

#include <math.h>
#include <stdlib.h>

#include "bellmix/evaluate.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"

/* Histograms are of this many rows, or of the points if they are more. */
enum { HISTOGRAM_ROWS = 200000 };

double scene_mean(const scene *s, size_t j, size_t a)
{
    return s->model.means[j * s->model.n_columns + s->columns[a]];
}

double scene_covariance(const scene *s, size_t j, size_t a, size_t b)
{
    return covariance_of(&s->model, j, s->columns[a], s->columns[b]);
}

/* A column's variance between components, over that within them. */
static double separation(const bmx_parameters *m, size_t a)
{
    double mean = 0, total = 0, between = 0, within = 0;
    for (size_t j = 0; j < m->n_components; j++) {
        mean += m->weights[j] * m->means[j * m->n_columns + a];
        total += m->weights[j];
    }
    for (size_t j = 0; j < m->n_components; j++) {
        between += m->weights[j] * pow(m->means[j * m->n_columns + a] - mean / total, 2);
        within += m->weights[j] * covariance_of(m, j, a, a);
    }
    return between / within;
}

void scene_choose_columns(scene *s)
{
    const size_t d = s->model.n_columns;
    OWNED double *scores = allocate(d, sizeof *scores);
    for (size_t a = 0; a < d; a++)
        scores[a] = separation(&s->model, a);
    for (size_t taken = 0; taken < USUAL_SHOWN && taken < d; taken++) {
        size_t best = 0;
        for (size_t a = 1; a < d; a++)
            best = scores[a] > scores[best] ? a : best;
        scores[best] = -1;
    }
    for (size_t a = 0; a < d; a++)
        if (scores[a] < 0)
            s->columns[s->n_shown++] = a;
}

/* Reservoir sampling by an inside-out Fisher-Yates shuffle of which only the first `most` places
 * are stored, so that any prefix of the sample is a uniform sample too. */
static void offer(scene *s, const bmx_rows *rows, size_t row, size_t label, size_t most,
                  unsigned short random[3])
{
    const size_t place = (size_t)(erand48(random) * (double)++s->n_rows), m = s->n_shown;
    if (s->n_sampled < most) {
        const size_t end = s->n_sampled++;
        for (size_t a = 0; a < m; a++)
            s->values[end * m + a] = s->values[place * m + a];
        s->weights[end] = s->weights[place];
        s->labels[end] = s->labels[place];
    }
    if (place >= most)
        return;
    for (size_t a = 0; a < m; a++)
        s->values[place * m + a] =
            element_at(rows->data, rows->dtype, row * rows->stride + s->columns[a]);
    s->weights[place] = rows->weights ? rows->weights[row] : 1;
    s->labels[place] = label;
}

bool scene_read(scene *s, input *in, const bmx_model *model, const bmx_compute *compute,
                size_t most_points, uint64_t seed)
{
    const size_t most = most_points > HISTOGRAM_ROWS ? most_points : HISTOGRAM_ROWS;
    const size_t block = input_block_rows(in, SIZE_MAX);
    s->values = allocate(most, s->n_shown * sizeof *s->values);
    s->weights = allocate(most, sizeof *s->weights);
    s->labels = allocate(most, sizeof *s->labels);
    const bmx_outputs outputs = {.size = sizeof outputs,
                                 .labels = allocate(block, sizeof(int64_t))};
    unsigned short random[] = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16),
                               (unsigned short)seed};
    bool ok;
    do {
        ok = input_next(in, block) &&
             succeeded(bmx_evaluate(model, &in->rows, compute, &outputs), NULL);
        for (size_t i = 0; ok && i < in->rows.n_rows; i++)
            if (!in->rows.weights || in->rows.weights[i] > 0)
                offer(s, &in->rows, i, (size_t)outputs.labels[i], most, random);
    } while (ok && in->table->n_rows > 0);
    free(outputs.labels);
    s->n_points = s->n_sampled < most_points ? s->n_sampled : most_points;
    return ok && (s->n_rows > 0 || fail("%s has no rows to draw", in->table->name));
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_values(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
}

double *scene_sorted(const scene *s, size_t a, size_t *count)
{
    double *values = allocate(s->n_sampled + 1, sizeof *values);
    *count = 0;
    for (size_t i = 0; i < s->n_sampled; i++) {
        values[*count] = s->values[i * s->n_shown + a];
        *count += !isnan(values[*count]);
    }
    sort_values(values, *count);
    return values;
}

/* A row is very far out if it is beyond the middle 98% by more than twice their range. */
static void cover_rows(const scene *s, size_t a, double *low, double *high)
{
    size_t count;
    OWNED double *values = scene_sorted(s, a, &count);
    const double first = values[count / 100], last = values[count ? count - 1 - count / 100 : 0];
    const double margin = last > first ? 2 * (last - first) : INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (values[i] >= first - margin && values[i] <= last + margin) {
            *low = fmin(*low, values[i]);
            *high = fmax(*high, values[i]);
        }
    }
}

void scene_set_axes(scene *s)
{
    const size_t k = s->model.n_components;
    double total = 0;
    for (size_t j = 0; j < k; j++)
        total += s->model.weights[j];
    for (size_t a = 0; a < s->n_shown; a++) {
        double low = INFINITY, high = -INFINITY;
        cover_rows(s, a, &low, &high);
        for (size_t j = 0; j < k; j++) {
            if (s->n_rows > 0 && s->model.weights[j] < total * fmin(0.02, 0.5 / (double)k))
                continue;
            const double margin = (s->n_rows ? 2.5 : 3.2) * sqrt(scene_covariance(s, j, a, a));
            low = fmin(low, scene_mean(s, j, a) - margin);
            high = fmax(high, scene_mean(s, j, a) + margin);
        }
        s->axes[a] = axis_around(low, high, s->names[s->columns[a]]);
    }
}

void scene_free(scene *s)
{
    free_texts(s->names, s->model.n_columns);
    free(s->values);
    free(s->weights);
    free(s->labels);
}
