#include "mixture/em/stopping.h"

#include "core/memory.h"
#include "mixture/model/precision.h"

/* EM is taken never to need more than this many times an iteration's rise to finish. */
static const double SLOWEST = 1e4;

/* After sweeps, it needs between these many times. */
static const double LEAST_AFTER_SWEEPS = 4, MOST_AFTER_SWEEPS = 25;

static const double WIDEST_JITTER = 1e-3; /* of a mean log density */

void bmx_course_add(bmx_course *course, double objective, bool undone)
{
    if (!undone)
        course->change = objective - course->objective;
    course->objective = course->history[course->n_iter++ % BMX_HISTORY] = objective;
}

/* Every row's density shares the rounding of its component's constant, and a covariance of
 * condition number c is only stored to c^2 units in the last place of its thinnest direction. */
double bmx_objective_noise(const bmx_job *job, const bmx_m_step *m_step, const bmx_model *model)
{
    const bool float64 = job->rows.dtype == BMX_FLOAT64 || bmx_model_needs_float64(model);
    const double d = (double)model->d;
    double squared_condition = 0;
    for (size_t j = 0; j < model->k; j++)
        squared_condition +=
            model->weights[j] * model->condition_numbers[j] * model->condition_numbers[j];
    const double per_row = (float64 ? 64 * DBL_EPSILON : FLT_EPSILON / 2) * (1 + sqrt(d)) +
                           DBL_EPSILON / 8 * d * squared_condition;
    return fmax(per_row * job->total_weight / bmx_nats_per_unit(m_step, job),
                m_step->noise ? m_step->noise(job, model) : 0);
}

/* If the objective rose by B in one window of iterations and by A in the next, a geometric series
 * leaves A^2 / (B - A). Windows grow with the run, to span an accelerator's ups and downs. But a
 * slow rise can hide behind a fast one that has just ended, so the pace is never taken to fall
 * faster than 1 / t^2, which leaves t iterations' worth. */
static double rise_to_come(const bmx_course *c, size_t head_start, double noise)
{
    const size_t t = c->n_iter - 1, window = bmx_min(2 + t / 6, (BMX_HISTORY - 1) / 2);
    if (c->n_iter <= 2 * window)
        return INFINITY;
    const double middle = c->history[(t - window) % BMX_HISTORY];
    const double a = fabs(c->objective - middle);
    const double b = fabs(middle - c->history[(t - 2 * window) % BMX_HISTORY]);
    if (a <= noise && fabs(c->change) <= noise)
        return 0;
    return fmax(fmax(a / (double)window * (double)(t + head_start), fabs(c->change)),
                a < b ? a * a / (b - a) : SLOWEST * a / (double)window);
}

/* The same series from single iterations. Windows can miss a crawl along a ridge, which shows in
 * two plain steps between SQUAREM's long ones. */
static double tail_of_crawl(const bmx_course *c, double noise)
{
    double most = 0;
    for (size_t t = c->n_iter - 1; t >= 2 && t + 4 > c->n_iter; t--) {
        const double middle = c->history[(t - 1) % BMX_HISTORY];
        const double a = c->history[t % BMX_HISTORY] - middle,
                     b = middle - c->history[(t - 2) % BMX_HISTORY];
        most = a > noise && a < b ? fmax(most, a * a / (b - a)) : most;
    }
    return most;
}

/* Sweeps take a large model far along its slow directions. If what they leave is only their noise,
 * the rises soon fall. The first shows nothing of that, since it is always much the largest. Once
 * they are over, a number for reg_covar can make the objective sink. */
static double rise_after_sweeps(const bmx_course *c)
{
    const double a = fabs(c->change), most = MOST_AFTER_SWEEPS * a;
    if (c->change < 0)
        return LEAST_AFTER_SWEEPS * a;
    if (c->n_iter < 4)
        return most;
    const size_t t = c->n_iter - 2;
    const double b = c->history[t % BMX_HISTORY] - c->history[(t - 1) % BMX_HISTORY];
    return a < b ? fmin(fmax(LEAST_AFTER_SWEEPS * a, a * a / (b - a)), most) : most;
}

/* Rounding can leave the objective jittering by more than was foreseen. The later half of its
 * history then lies within the narrow range of the earlier half. */
static bool is_jittering(const bmx_course *c, double widest)
{
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; c->n_iter >= BMX_HISTORY && i < BMX_HISTORY; i++) {
        const size_t half = i / (BMX_HISTORY / 2);
        low[half] = fmin(low[half], c->history[(c->n_iter + i) % BMX_HISTORY]);
        high[half] = fmax(high[half], c->history[(c->n_iter + i) % BMX_HISTORY]);
    }
    return c->n_iter >= BMX_HISTORY && low[1] >= low[0] && high[1] <= high[0] &&
           high[0] - low[0] < widest;
}

bool bmx_has_converged(const bmx_course *course, bmx_stopping stopping, const bmx_job *job,
                       const bmx_m_step *m_step, const bmx_model *model)
{
    const double change = fabs(course->change);
    if (course->n_iter < stopping.min_iter)
        return false;
    if (change < stopping.tol ||
        (stopping.tol > 0 && m_step->noise && change < m_step->noise(job, model)))
        return true;
    if (stopping.remaining == 0 || course->n_iter == 0)
        return false;
    if (is_jittering(course, WIDEST_JITTER * job->total_weight / bmx_nats_per_unit(m_step, job)))
        return true;
    const double noise = bmx_objective_noise(job, m_step, model);
    const double left = fmax(rise_to_come(course, stopping.head_start, noise),
                             model->k < BMX_MANY_COMPONENTS ? tail_of_crawl(course, noise) : 0);
    const double most = stopping.is_swept ? rise_after_sweeps(course) : SLOWEST * change;
    return fmin(left, most) * bmx_nats_per_unit(m_step, job) < stopping.remaining;
}

/* Leaving G puts the parameters about sqrt(2 G / p) standard errors from the optimum. G / p is a
 * hundredth for a small model, and grows to a tenth at BMX_MANY_PARAMETERS, where fitting the noise
 * alone is worth a half. Where iterations are cheap, it is far less. */
double bmx_negligible_nats(size_t p, size_t n)
{
    const double most = fmin(fmax(0.01, (double)p / (10 * BMX_MANY_PARAMETERS)), 0.1);
    return (double)p * fmin(1e-8 * (double)n * (double)p, most);
}
