#include "output/groups.h"

#include <math.h>
#include <string.h>

#include "output/csv.h"
#include "output/fit.h"
#include "output/model.h"
#include "support/message.h"

bmx_outcome outcome_of(const group_fits *all, size_t number)
{
    bmx_outcome outcome = {.size = sizeof outcome};
    bmx_fits_outcome(all->fits, number, &outcome);
    return outcome;
}

static bool has_starved(const bmx_fit_report *report, size_t k)
{
    bool any = false;
    for (size_t j = 0; j < k; j++)
        any |= report->conditions[j] & BMX_STARVED;
    return any;
}

static void note_groups(const name_list *groups, const char *what, const char *detail)
{
    if (groups->count > 0)
        note("%s in group%s %s; %s", what, plural(groups->count), groups->text, detail);
}

void note_troubles(const group_fits *all)
{
    const bmx_fit_options *options = all->options;
    name_list starved = {0}, collapsed = {0}, unconverged = {0}, uncounted = {0};
    const char *collapse = "";
    for (size_t i = 0; i < all->by->n_groups; i++) {
        const bmx_outcome o = outcome_of(all, i);
        const char *name = all->by->groups[i].name;
        if (!o.report) {
            note("group \"%s\" failed: %s", name, o.message);
            continue;
        }
        if (has_starved(o.report, options->n_components) && !options->prior)
            name_list_add(&starved, name);
        if (o.report->collapse_message && collapsed.count == 0)
            collapse = o.report->collapse_message;
        if (o.report->collapse_message)
            name_list_add(&collapsed, name);
        if (!o.report->converged && options->max_iter > 0)
            name_list_add(&unconverged, name);
        if (isnan(o.aic))
            name_list_add(&uncounted, name);
    }
    note_groups(&starved, "a component starved, with less than half a row,", "try a smaller -k");
    if (collapsed.count > 0)
        note("a component collapsed in group%s %s; %s%s", plural(collapsed.count), collapsed.text,
             collapsed.count > 1 ? "in the first, " : "", collapse);
    note_groups(&unconverged, "not converged", "raise --max-iter or --tol");
    note_groups(&uncounted, "there is no BIC or AIC", "the row weights cannot be counts of rows");
}

static void put_flag(bool flag)
{
    put_text(flag ? "true" : "false");
}

static void put_criterion(double value)
{
    if (isnan(value))
        put_missing();
    else
        put_double(value);
}

static void print_header(const group_fits *all, const bmx_parameters *model)
{
    put_text(all->by->column);
    put_component_header(model);
    for (const char *const *name = WORDS("collapsed", "starved", "n_rows", "log_likelihood", "bic",
                                         "aic", "n_iter", "converged");
         *name; name++)
        put_text(*name);
    if (all->paths)
        put_text("file");
    end_row();
}

static void print_lines(const group_fits *all, size_t i, const bmx_outcome *o,
                        const bmx_parameters *model)
{
    for (size_t j = 0; j < count_component_lines(model); j++) {
        const unsigned condition = j < model->n_components ? o->report->conditions[j] : 0;
        put_text(all->by->groups[i].name);
        put_component(model, j);
        put_flag(condition & BMX_COLLAPSED);
        put_flag(condition & BMX_STARVED);
        put_count(all->sets[i].n_rows);
        put_criterion(o->log_likelihood);
        put_criterion(o->bic);
        put_criterion(o->aic);
        put_count(o->report->n_iter);
        put_flag(o->report->converged);
        if (all->paths)
            put_text(all->paths[i]);
        end_row();
    }
}

void print_groups_csv(const group_fits *all)
{
    bool has_header = false;
    for (size_t i = 0; i < all->by->n_groups; i++) {
        const bmx_outcome o = outcome_of(all, i);
        if (!o.model)
            continue;
        const bmx_parameters model = parameters_of(o.model);
        if (!has_header)
            print_header(all, &model);
        has_header = true;
        print_lines(all, i, &o, &model);
    }
}

static json_t *json_of_group(const group_fits *all, size_t i, const bmx_outcome *o)
{
    json_t *object = json_pack("{ss}", "group", all->by->groups[i].name);
    const size_t n_rows = all->sets[i].n_rows;
    if (!o->model) {
        json_object_set_new(object, "n_rows", json_integer((json_int_t)n_rows));
        json_object_set_new(object, "error", json_text(o->message));
        return object;
    }
    const bmx_criteria criteria = {sizeof criteria, o->log_likelihood, o->bic, o->aic};
    json_object_update_new(object, json_of_model(o->model));
    json_object_update_new(object,
                           json_of_fit(o->report, all->options->n_components, n_rows, criteria));
    if (all->paths)
        json_object_set_new(object, "file", json_text(all->paths[i]));
    return object;
}

/* A group at a time, since Jansson's values take many times the memory of their text. */
void print_groups_json(const group_fits *all)
{
    fputs("{\"by\": ", stdout);
    put_json(json_text(all->by->column));
    fputs(", \"groups\": [", stdout);
    const char *separator = "\n";
    for (size_t i = 0; i < all->by->n_groups; i++) {
        const bmx_outcome o = outcome_of(all, i);
        if (o.status == BMX_ERR_CANCELLED)
            continue;
        fputs(separator, stdout);
        put_json(json_of_group(all, i, &o));
        separator = ",\n";
    }
    fputs("\n]}\n", stdout);
}

bool print_groups_to_read(const group_fits *all, const bmx_compute *compute)
{
    bool ok = true;
    const char *separator = "";
    for (size_t i = 0; ok && i < all->by->n_groups; i++) {
        const bmx_outcome o = outcome_of(all, i);
        if (!o.model)
            continue;
        bmx_summary summary;
        ok = summarize(o.model, all->sets + i, compute, &summary);
        for (const char *const *part =
                 WORDS(separator, all->by->column, ": ", all->by->groups[i].name, "\n");
             *part; part++)
            put_raw(*part, strlen(*part));
        print_summary(o.model, ok ? &summary : NULL);
        free(summary.sizes);
        separator = "\n";
    }
    return ok;
}
