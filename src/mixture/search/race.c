#include "mixture/search/race.h"

#include "core/memory.h"

enum {
    SECOND_HEAT = 6,    /* iterations for the better third */
    LAP = 9,            /* between looks at a finalist */
    MOST_FINALISTS = 6, /* when they keep collapsing */
};

static bool is_ruled_out(const bmx_race_rules *rules, const bmx_trial *trial)
{
    return rules->strict && trial->verdict.count;
}

static bool beats(const bmx_race_rules *rules, const bmx_trial *a, const bmx_trial *b,
                  double margin)
{
    if (!a->model || !b->model)
        return a->model != NULL;
    if (is_ruled_out(rules, a) != is_ruled_out(rules, b))
        return is_ruled_out(rules, b);
    return a->score > b->score + margin;
}

/* Stable, and blind to differences that rounding could make, so that ties fall the same way in any
 * units and on any processor. */
static void rank(const bmx_race_rules *rules, bmx_trial *trials, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const bmx_trial moving = trials[i];
        size_t at = i;
        for (; at > 0 && beats(rules, &moving, trials + at - 1, rules->margin / 100); at--)
            trials[at] = trials[at - 1];
        trials[at] = moving;
    }
}

static bool goes_on(const bmx_race_rules *rules, const bmx_trial *trial, const bmx_trial *rival)
{
    if (bmx_trial_has_ended(&rules->track, trial) || is_ruled_out(rules, trial))
        return false;
    return !rival || !rival->model || is_ruled_out(rules, rival) || trial->pace == INFINITY ||
           trial->score + rules->hope * trial->pace >= rival->score + rules->margin;
}

bmx_status bmx_finish(bmx_race_rules *rules, const bmx_trial *rival, bmx_trial *trial)
{
    bmx_status status = BMX_OK;
    while (status == BMX_OK && goes_on(rules, trial, rival))
        status = bmx_advance(&rules->track, LAP, trial);
    if (status != BMX_OK || trial->verdict.count ||
        (rival && !beats(rules, trial, rival, rules->margin)))
        return status;
    const double remaining = rules->track.stopping.remaining;
    if ((trial->verdict.precarious || rules->scrutinises_all) && rules->scrutiny > 0 &&
        rules->scrutiny < remaining) {
        rules->track.stopping.remaining = rules->scrutiny;
        trial->course.converged = false;
        while (status == BMX_OK && !trial->verdict.count &&
               !bmx_trial_has_ended(&rules->track, trial))
            status = bmx_advance(&rules->track, LAP, trial);
        rules->track.stopping.remaining = remaining;
    }
    return status == BMX_OK && rules->strict ? bmx_settle_doubt(&rules->track, trial) : status;
}

static bmx_status heat(bmx_race_rules *rules, size_t steps, const bmx_trial *rival,
                       bmx_trial *trials, size_t count)
{
    bmx_status status = BMX_OK;
    for (size_t i = 0; status == BMX_OK && i < count; i++)
        if (goes_on(rules, trials + i, rival))
            status = bmx_advance(&rules->track, steps, trials + i);
    rank(rules, trials, count);
    return status;
}

bmx_status bmx_race(bmx_race_rules *rules, bmx_trial *trials, size_t count, bmx_trial *best)
{
    bmx_status status = heat(rules, rules->heat, best, trials, count);
    if (status == BMX_OK)
        status = heat(rules, SECOND_HEAT, best, trials,
                      bmx_min(count, bmx_max(count / 3, bmx_max(rules->finalists, 2))));
    size_t sound = 0;
    for (size_t i = 0;
         status == BMX_OK && i < bmx_min(count, MOST_FINALISTS) && sound < rules->finalists; i++) {
        const size_t collapsed = trials[i].verdict.count;
        status = bmx_finish(rules, best, trials + i);
        sound += rules->strict ? !trials[i].verdict.count : trials[i].verdict.count <= collapsed;
        if (status == BMX_OK && beats(rules, trials + i, best, rules->margin)) {
            const bmx_trial loser = *best;
            *best = trials[i];
            trials[i] = loser;
        }
    }
    return status;
}
