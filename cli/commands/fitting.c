#include "commands/fitting.h"

#include <math.h>

#include "support/message.h"
#include "support/progress.h"
#include "system/interrupt.h"

/* High enough that --tol alone decides when plain EM stops: it can need thousands of steps. */
enum { EM_MAX_ITER = 10000 };

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "--seed is parsed as a size_t");

option_group fitting_options(bmx_fit_options *options)
{
    static const option_spec specs[] = {
        {"algorithm", "auto|em", 0, OPTION_CHOICE, offsetof(bmx_fit_options, algorithm),
         "search for the optimum, or plain EM (default: auto)"},
        FIT_OPTIONS(bmx_fit_options, "auto", "auto"),
        {"freeze", "weights,means,covariances", 0, OPTION_CHOICES,
         offsetof(bmx_fit_options, freeze), "keep any of these at their starting values"},
        {0},
    };
    bmx_fit_options_init(options, sizeof *options);
    return (option_group){"Fitting", specs, options};
}

bmx_fit_options with_command_limits(const bmx_fit_options *options)
{
    bmx_fit_options chosen = *options;
    if (chosen.algorithm == BMX_ALGORITHM_EM && chosen.max_iter == BMX_MAX_ITER_AUTO)
        chosen.max_iter = EM_MAX_ITER;
    return chosen;
}

typedef struct {
    const bmx_fit_options *options;
    bmx_progress latest;
    double first_change;
    double fraction; /* of the current restart that is done; it never falls */
} fit_progress;

/* The likelihood increase shrinks roughly geometrically, so its logarithm tells how near --tol is.
 */
static double estimate_fraction(const fit_progress *fit)
{
    const double usual =
        fit->options->algorithm == BMX_ALGORITHM_EM ? 1e-3 : fit->first_change / 1e4;
    const double tol = fit->options->tol == BMX_TOL_AUTO ? usual : fit->options->tol;
    const double by_count = (double)fit->latest.n_iter / (double)fit->options->max_iter;
    const double by_increase =
        log(fit->first_change / fabs(fit->latest.change)) / log(fit->first_change / tol);
    return fmin(fmax(fmax(fit->fraction, by_count), by_increase), 1);
}

static int show_progress(const bmx_progress *progress, void *context)
{
    fit_progress *fit = context;
    if (progress->event == BMX_EVENT_FINISHED) {
        *fit = (fit_progress){fit->options, .latest.restart = progress->restart + 1};
    } else if (progress->n_iter > 0) {
        if (progress->event == BMX_EVENT_STARTED)
            note("carrying on from the checkpoint, after iteration %zu", progress->n_iter);
        fit->latest = *progress;
        if (progress->n_iter <= 2 || progress->event == BMX_EVENT_STARTED)
            fit->first_change = fabs(progress->change);
        fit->fraction = estimate_fraction(fit);
    }
    const double done =
        ((double)fit->latest.restart + fit->fraction) / (double)fit->options->restarts;
    if (fit->latest.n_iter == 0)
        progress_show(done, "looking for a start");
    else
        progress_show(done, "iteration %zu, %s %.6g, increase %.2g", fit->latest.n_iter,
                      fit->options->prior ? "lower bound" : "log density", fit->latest.lower_bound,
                      fit->latest.change);
    return interrupted();
}

static int show_share(const bmx_progress *progress, void *words)
{
    progress_show(progress->done, "%s", (const char *)words);
    return interrupted();
}

void show_work(bmx_compute *compute, const char *words)
{
    compute->progress = show_share;
    compute->context = (void *)words;
}

static void note_condition(const bmx_fit_report *report, size_t k, unsigned condition,
                           const char *what)
{
    name_list components = {0};
    for (size_t j = 0; j < k; j++)
        if (report->conditions[j] & condition)
            name_list_add_number(&components, j);
    if (components.count > 0)
        note("component%s %s %s", plural(components.count), components.text, what);
}

bool fit_and_report(const bmx_rows *rows, const bmx_fit_options *options,
                    const bmx_compute *compute, const char *checkpoint, bmx_model **model,
                    bmx_fit_report **report)
{
    const bmx_fit_options chosen = with_command_limits(options);
    fit_progress progress = {.options = &chosen};
    bmx_compute watched = *compute;
    watched.progress = show_progress;
    watched.context = &progress;
    const bmx_status status =
        bmx_fit_with_checkpoint(rows, &chosen, &watched, checkpoint, model, report);
    progress_clear();
    if (!succeeded(status, NULL))
        return false;

    const size_t k = options->n_components;
    note_condition(*report, k, BMX_STARVED,
                   options->prior ? "went unused, with less than half a row"
                                  : "starved, with less than half a row; try a smaller -k");
    if ((*report)->collapse_message)
        note("%s", (*report)->collapse_message);
    if (!(*report)->converged && options->max_iter > 0)
        note("not converged after %zu iteration%s; raise --max-iter or --tol", (*report)->n_iter,
             plural((*report)->n_iter));
    return true;
}
