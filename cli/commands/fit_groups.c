#include "commands/fit_groups.h"

#include "commands/fitting.h"
#include "output/csv.h"
#include "output/file.h"
#include "output/folder.h"
#include "output/groups.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"
#include "system/files.h"
#include "system/interrupt.h"

static bool fit_all(const group_fits *all, bmx_compute compute, bmx_fits **fits)
{
    bmx_fit_options options = with_command_limits(all->options);
    options.keep_if_cancelled = true;
    show_work(&compute, "fitting the groups");
    const bmx_status status = bmx_fit_many(all->sets, all->by->n_groups, &options, &compute, fits);
    progress_clear();
    return succeeded(status, NULL);
}

/* Stops at the first that cannot be saved, or at Ctrl-C. */
static bool save_models(const group_fits *all)
{
    const size_t count = all->paths ? all->by->n_groups : 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const bmx_model *model = outcome_of(all, i).model;
        progress_show((double)i / (double)count, "saving the models");
        ok = !interrupted() && (!model || save_model(model, all->paths[i], BMX_MODEL_BMX));
    }
    progress_clear();
    return ok;
}

static bool print_groups(const group_fits *all, const bmx_compute *compute, bool json)
{
    if (!json && prints_summary())
        return print_groups_to_read(all, compute);
    (json ? print_groups_json : print_groups_csv)(all);
    return true;
}

static bool hand_over(group_fits all, const bmx_compute *compute, bool json)
{
    const size_t count = all.by->n_groups;
    name_list failed = {0};
    for (size_t i = 0; i < count; i++)
        if (outcome_of(&all, i).status != BMX_OK)
            name_list_add(&failed, all.by->groups[i].name);
    note_troubles(&all);
    note("fitted %zu group%s", count - failed.count, plural(count - failed.count));
    const bool saved = save_models(&all);
    if (interrupted())
        last_note("fitted %zu of %zu groups%s", count - failed.count, count,
                  saved ? "" : ", and stopped before their models were all saved");
    all.paths = saved ? all.paths : NULL;
    const bool printed = print_groups(&all, compute, json) && flush_output();
    if (failed.count > 0 && !error_was_reported())
        return fail("%zu of %zu groups failed: %s", failed.count, count, failed.text);
    return saved && printed;
}

bool fit_groups(dataset *data, const bmx_fit_options *options, const bmx_compute *compute,
                file_plan plan, const char *folder, bool json)
{
    grouping *by = &data->groups;
    if (by->n_groups == 0)
        return fail("there are no groups: %s is empty in every row", by->column);
    OWNED bmx_rows *sets = grouping_split(by, &data->rows);
    char **paths = folder ? allocate(by->n_groups, sizeof *paths) : NULL;
    for (size_t i = 0; folder && i < by->n_groups; i++)
        paths[i] = path_for_group(folder, by->groups[i].name);
    group_fits all = {by, sets, options, NULL, paths};
    bmx_fits *fits = NULL;
    const bool is_new = folder && !facts_of_path(folder).exists;
    bool ok = (!folder || prepare_folder(folder, paths, by->n_groups, plan)) &&
              fit_all(&all, *compute, &fits);
    all.fits = fits;
    ok = ok && hand_over(all, compute, json);
    if (is_new)
        remove_empty_folder(folder);
    bmx_fits_free(fits);
    free_texts(paths, by->n_groups);
    return ok;
}
