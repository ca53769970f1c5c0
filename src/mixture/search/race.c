#include "mixture/search/race.h"

#include <math.h>

#include "core/memory.h"

enum {
    FIRST_HEAT = 3,  /* iterations for every start */
    SECOND_HEAT = 6, /* for the better third */
    LAP = 9,         /* between looks at a finalist */
    FINALISTS = 2,
    MOST_FINALISTS = 6, /* when they keep collapsing */
    HOPE = 20,          /* iterations for which a trial is expected to keep its pace, at best */
};

/* Whether a is better than b: a flaw loses to none, and then the likelihood decides. */
static bool beats(const bmx_trial *a, const bmx_trial *b, double margin)
{
    if (!a->model || !b->model)
        return a->model != NULL;
    return !a->flaw != !b->flaw ? !a->flaw : a->course.objective > b->course.objective + margin;
}

/* Stable, so that ties fall the same way everywhere. */
static void rank(bmx_trial *trials, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const bmx_trial moving = trials[i];
        size_t at = i;
        for (; at > 0 && beats(&moving, trials + at - 1, 0); at--)
            trials[at] = trials[at - 1];
        trials[at] = moving;
    }
}

static bool has_ended(const bmx_race_rules *c, const bmx_trial *trial)
{
    return trial->course.converged || trial->course.n_iter >= c->max_iter;
}

static bool is_hopeless(const bmx_race_rules *c, const bmx_trial *trial, const bmx_trial *rival)
{
    return trial->flaw ||
           (rival && rival->model && !rival->flaw &&
            trial->course.objective + HOPE * trial->pace < rival->course.objective + c->margin);
}

static bmx_status advance(const bmx_race_rules *c, size_t steps, bmx_trial *trial)
{
    const bmx_status status = bmx_advance(
        c->job, c->limits->reg, bmx_min(steps, c->max_iter - trial->course.n_iter), c->tol, trial);
    return status == BMX_OK ? bmx_judge(c->limits, c->job, false, trial) : status;
}

bmx_status bmx_finish(const bmx_race_rules *c, const bmx_trial *rival, bmx_trial *trial)
{
    bmx_status status = BMX_OK;
    while (status == BMX_OK && !has_ended(c, trial) && !is_hopeless(c, trial, rival))
        status = advance(c, LAP, trial);
    if (status == BMX_OK && !trial->flaw && (!rival || beats(trial, rival, c->margin)))
        status = bmx_judge(c->limits, c->job, true, trial);
    return status;
}

static bmx_status heat(const bmx_race_rules *c, size_t steps, const bmx_trial *rival,
                       bmx_trial *trials, size_t count)
{
    bmx_status status = BMX_OK;
    for (size_t i = 0; status == BMX_OK && i < count; i++)
        if (!has_ended(c, trials + i) && !is_hopeless(c, trials + i, rival))
            status = advance(c, steps, trials + i);
    rank(trials, count);
    return status;
}

bmx_status bmx_race(const bmx_race_rules *c, bmx_trial *trials, size_t count, bmx_trial *best)
{
    bmx_status status = heat(c, FIRST_HEAT, best, trials, count);
    if (status == BMX_OK)
        status = heat(c, SECOND_HEAT, best, trials, bmx_min(count, bmx_max(count / 3, FINALISTS)));
    size_t sound = 0;
    for (size_t i = 0; status == BMX_OK && i < bmx_min(count, MOST_FINALISTS) && sound < FINALISTS;
         i++) {
        status = bmx_finish(c, best, trials + i);
        sound += !trials[i].flaw;
        if (status == BMX_OK && beats(trials + i, best, c->margin)) {
            const bmx_trial loser = *best;
            *best = trials[i];
            trials[i] = loser;
        }
    }
    return status;
}
