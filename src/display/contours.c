/* Contours of the components' density in two columns, by marching squares on its logarithm.
 *
 * The work is in x and v = y - slope x, for the components' common slope, so that the grid lies
 * along them even if the columns are almost collinear. */
#include "core/error.h"
#include "core/memory.h"
#include "core/order.h"
#include "display/panels.h"

static const int PERCENTS[] = {95, 75, 50, 25};

enum {
    N_LEVELS = sizeof PERCENTS / sizeof *PERCENTS,
    N_PROBES = 8000,
    EVEN_LINES = 129, /* of the grid, each way */
    OWN_LINES = 17,   /* across a component that is too narrow for those */
    MAX_LINES = EVEN_LINES + 24 * OWN_LINES,
};

/* A component, as v's regression on x. */
typedef struct {
    double weight, log_peak;
    double means[2], deviations[2];
    double slope, residual; /* the deviation of v, given x */
    double df;
} bell;

typedef struct {
    bell *bells;
    size_t k;
    double slope;
    size_t n[2];
    double lines[2][MAX_LINES];
    double *heights; /* [n[1]][n[0]] log densities */
} surface;

static void find_bells(const bmx_scene *s, size_t a, size_t b, surface *f)
{
    const double total = bmx_gaussian_weight(s->model);
    double precision = 0;
    for (size_t j = 0; j < f->k; j++) {
        const double xx = bmx_shown_covariance(s, j, a, a), yy = bmx_shown_covariance(s, j, b, b);
        const double xy = bmx_shown_covariance(s, j, a, b), weight = s->model->weights[j] / total;
        const double left = fmax(yy - xy / xx * xy, 1e-15 * yy);
        f->bells[j] = (bell){weight,
                             log(weight) - (log(xx) + log(left)) / 2,
                             {bmx_shown_mean(s, j, a), bmx_shown_mean(s, j, b)},
                             {sqrt(xx)},
                             xy / xx,
                             sqrt(left),
                             bmx_shown_df(s, j)};
        precision += weight * (yy / left); /* the thin components have the most say */
        f->slope += weight * (yy / left) * (xy / xx);
    }
    f->slope /= precision;
    for (bell *c = f->bells; c < f->bells + f->k; c++) {
        c->means[1] -= f->slope * c->means[0];
        c->slope -= f->slope;
        c->deviations[1] = hypot(c->slope * c->deviations[0], c->residual);
    }
}

/* Up to a constant. */
static double log_density(const surface *f, double x, double v)
{
    double best = -1e300, sum = 1;
    for (const bell *c = f->bells; c < f->bells + f->k; c++) {
        const double across = (x - c->means[0]) / c->deviations[0];
        const double up = (v - c->means[1] - c->slope * (x - c->means[0])) / c->residual;
        const double term = c->log_peak - bmx_drop_at(c->df, 2, across * across + up * up);
        if (term > best) {
            sum = 1 + sum * exp(best - term);
            best = term;
        } else if (term > best - 16) {
            sum += exp(term - best);
        }
    }
    return best + log(sum);
}

/* The levels are quantiles of the density at points that are spread evenly over the mixture: on a
 * spiral of golden angles in each component. */
static bmx_status find_levels(const surface *f, double *levels)
{
    BMX_OWNED double *heights = bmx_alloc(N_PROBES, sizeof *heights);
    if (!heights)
        return bmx_fail_memory("the contours");
    const bell *c = f->bells;
    double before = 0;
    for (size_t i = 0; i < N_PROBES; i++) {
        const double share = ((double)i + 0.5) / N_PROBES, angle = 2.399963229728653 * (double)i;
        for (; before + c->weight <= share && c + 1 < f->bells + f->k; c++)
            before += c->weight;
        const double radius =
            bmx_distance_for(c->df, 0, -log(fmax(1 - (share - before) / c->weight, 1e-9)));
        const double dx = radius * cos(angle) * c->deviations[0];
        heights[i] = log_density(f, c->means[0] + dx,
                                 c->means[1] + c->slope * dx + radius * sin(angle) * c->residual);
    }
    bmx_sort(heights, N_PROBES);
    for (size_t l = 0; l < N_LEVELS; l++)
        levels[l] = heights[N_PROBES * (100 - PERCENTS[l]) / 100];
    return BMX_OK;
}

/* How far from its mean a component stays above the level over 2 k; NaN if it never is. */
static double reach_of(const surface *f, const bell *c, size_t axis, double level)
{
    return c->deviations[axis] *
           bmx_distance_for(c->df, 2, c->log_peak + log(2 * (double)f->k) - level);
}

/* Lines between the ends, wherever the density can reach the level. */
static void place_lines(surface *f, size_t axis, double low, double high, double level)
{
    double first = INFINITY, last = -INFINITY, *lines = f->lines[axis];
    for (const bell *c = f->bells; c < f->bells + f->k; c++) {
        first = fmin(first, c->means[axis] - reach_of(f, c, axis, level));
        last = fmax(last, c->means[axis] + reach_of(f, c, axis, level));
    }
    low = fmax(low, first);
    const double step = (fmin(high, last) - low) / (EVEN_LINES - 1);
    size_t n = 0;
    for (; n < EVEN_LINES && step > 0; n++)
        lines[n] = low + step * (double)n;
    for (const bell *c = f->bells; c < f->bells + f->k && n && n + OWN_LINES <= MAX_LINES; c++) {
        const double reach = reach_of(f, c, axis, level);
        for (int i = 0; i < OWN_LINES && reach < 6 * step; i++)
            lines[n++] = c->means[axis] + reach * (2.0 * i / (OWN_LINES - 1) - 1);
    }
    bmx_sort(lines, f->n[axis] = n);
}

/* Edge 2 p goes right from grid point p, and edge 2 p + 1 up. Links each edge by which the contour
 * enters a cell, with the high ground on its left, to one by which it leaves. */
typedef struct {
    int32_t next; /* -1 if none */
    bool entered; /* from another edge */
} edge_link;

static void link_edges(const surface *f, double level, edge_link *links)
{
    const size_t width = f->n[0];
    for (size_t e = 0; e < 2 * width * f->n[1]; e++)
        links[e] = (edge_link){-1, false};
    for (size_t p = 0; p + width < width * f->n[1]; p++) {
        const size_t corners[] = {p, p + 1, p + 1 + width, p + width};
        const size_t edges[] = {2 * p, 2 * (p + 1) + 1, 2 * (p + width), 2 * p + 1};
        for (size_t side = 0; side < 4 && (p + 1) % width; side++) {
            if (f->heights[corners[side]] < level || f->heights[corners[(side + 1) % 4]] >= level)
                continue;
            size_t out = (side + 1) % 4;
            while (f->heights[corners[(out + 1) % 4]] < level)
                out = (out + 1) % 4;
            links[edges[side]].next = (int32_t)edges[out];
            links[edges[out]].entered = true;
        }
    }
}

/* Where the contour crosses an edge, by bisection and then a chord. */
static void find_crossing(const surface *f, size_t edge, double level, double *x, double *y)
{
    const size_t p = edge / 2, axis = edge % 2, at[] = {p % f->n[0], p / f->n[0]};
    double point[] = {f->lines[0][at[0]], f->lines[1][at[1]]};
    double ends[] = {point[axis], f->lines[axis][at[axis] + 1]};
    double gaps[] = {f->heights[p] - level, f->heights[p + (axis ? f->n[0] : 1)] - level};
    for (int i = 0; i < 5; i++) {
        point[axis] = ends[0] + (ends[1] - ends[0]) / 2;
        const double gap = log_density(f, point[0], point[1]) - level;
        const bool side = (gap < 0) == (gaps[1] < 0);
        ends[side] = point[axis];
        gaps[side] = gap;
    }
    point[axis] = ends[0] + (ends[1] - ends[0]) * gaps[0] / (gaps[0] - gaps[1]);
    *x = point[0];
    *y = point[1] + f->slope * point[0];
}

/* Follows the lines that start at the grid's border, and then the loops. */
static bmx_status trace(const surface *f, double level, int percent, edge_link *links,
                        bmx_drawing *out)
{
    const size_t n_edges = 2 * f->n[0] * f->n[1];
    size_t most = 0, count = 0;
    link_edges(f, level, links);
    for (size_t e = 0; e < n_edges; e++)
        most += links[e].next < 0 ? 0 : 3;
    if (most == 0)
        return BMX_OK;
    BMX_OWNED double *x = bmx_alloc(2 * most, sizeof *x);
    if (!x)
        return bmx_fail_memory("the contours");
    double *y = x + most;
    for (size_t i = 0; i < 2 * n_edges; i++) {
        const size_t first = i % n_edges;
        if (links[first].next < 0 || (i < n_edges && links[first].entered))
            continue;
        for (int32_t e = (int32_t)first, next; e >= 0; e = next, count++) {
            find_crossing(f, (size_t)e, level, x + count, y + count);
            next = links[e].next;
            links[e].next = -1;
        }
        x[count] = y[count] = NAN;
        count++;
    }
    return bmx_add_shape(out, (bmx_shape){BMX_SHAPE_CONTOUR, percent, count, x, y});
}

bmx_status bmx_draw_contours(const bmx_scene *s, const double *limits, size_t a, size_t b,
                             bmx_drawing *out)
{
    BMX_OWNED bell *bells = bmx_alloc(s->model->k, sizeof *bells);
    if (!bells)
        return bmx_fail_memory("the contours");
    surface f = {.bells = bells, .k = s->model->k};
    double levels[N_LEVELS];
    find_bells(s, a, b, &f);
    BMX_TRY(find_levels(&f, levels));
    const double left = f.slope * limits[2 * a], right = f.slope * limits[2 * a + 1];
    place_lines(&f, 0, limits[2 * a], limits[2 * a + 1], levels[0]);
    place_lines(&f, 1, limits[2 * b] - fmax(left, right), limits[2 * b + 1] - fmin(left, right),
                levels[0]);
    const size_t n = f.n[0] * f.n[1];
    BMX_OWNED double *heights = f.heights = bmx_alloc(n + 1, sizeof *heights);
    BMX_OWNED edge_link *links = bmx_alloc(2 * n + 1, sizeof *links);
    if (!heights || !links)
        return bmx_fail_memory("the contours");
    for (size_t p = 0; p < n; p++)
        heights[p] = log_density(&f, f.lines[0][p % f.n[0]], f.lines[1][p / f.n[0]]);
    for (size_t l = 0; l < N_LEVELS; l++)
        BMX_TRY(trace(&f, levels[l], PERCENTS[l], links, out));
    return BMX_OK;
}
