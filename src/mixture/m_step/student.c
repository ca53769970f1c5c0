/* With f(x) = log x - digamma(x), the new df solves
 *
 *     f(df / 2) = f((old + d) / 2) + the mean of (u - log u - 1). */
#include "mixture/m_step/student.h"

#include "core/gamma.h"

static double excess_of_log(double x)
{
    return log(x) - bmx_digamma(x);
}

/* f falls, and x f(x) lies between 1/2 and 1, so that iterating on that product converges fast. */
static double solve(double target, double least, double most)
{
    double df = most;
    for (int i = 0; i < 50; i++) {
        const double before = df;
        df = target > 0 ? fmin(fmax(df * excess_of_log(df / 2) / target, least), most) : most;
        if (fabs(df - before) <= 1e-12 * df)
            break;
    }
    return df;
}

void bmx_estimate_df(const bmx_step *step)
{
    const bmx_model *model = step->model;
    const bmx_sums *sums = &step->stats->sums;
    bmx_model_copy_df(step->next, model);
    for (size_t j = 0; model->has_df && !model->fixed_df && j < model->k; j++) {
        const double *latent = bmx_latent(sums, j), count = latent[BMX_STUDENT_COUNT];
        const double old = model->df[j], d = (double)model->d;
        if (count <= bmx_empty_count(step->stats))
            continue;
        const double log_u = log1p(d / old) - latent[BMX_STUDENT_DISTANCE] / count / (old + d);
        const double target = excess_of_log((old + d) / 2) + (sums->counts[j] / count - 1 - log_u);
        /* A start beyond the limits may stay there, or the likelihood could fall. */
        step->next->df[j] = solve(target, fmin(BMX_LEAST_DF, old), fmax(BMX_MOST_DF, old));
    }
}

void bmx_recall_student_sums(const bmx_model *model, const bmx_sums *sums)
{
    for (size_t j = 0; model->has_df && j < model->k; j++) {
        const double df = model->df[j], power = df + (double)model->d;
        bmx_latent(sums, j)[BMX_STUDENT_COUNT] = sums->counts[j];
        bmx_latent(sums, j)[BMX_STUDENT_DISTANCE] =
            sums->counts[j] * power * (bmx_digamma(power / 2) - bmx_digamma(df / 2));
    }
}
