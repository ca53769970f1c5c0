#include <ctype.h>
#include <string.h>

#include "bellmix/model_file.h"
#include "commands/commands.h"
#include "commands/family.h"
#include "commands/fitting.h"
#include "output/file.h"
#include "output/model.h"
#include "pictures/pictures.h"
#include "rows/dataset.h"
#include "support/compute.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"
#include "system/interrupt.h"

typedef struct {
    const char *counts, *output, *plot;
    unsigned covariances; /* 0 until given */
    bool json, force;
    input_settings input;
    bmx_select_options select;
    family_settings family;
    bmx_compute compute;
} select_settings;

static const option_spec search_options[] = {
    FIT_OPTIONS(bmx_select_options, "1e-8", "1000"),
    {"init", .kind = OPTION_REFUSED,
     .help = "a model has one k and one form of covariance, so start fit from it"},
    {"freeze", .kind = OPTION_REFUSED,
     .help = "the criteria count every parameter as fitted, so freeze some with fit"},
    {"checkpoint", .kind = OPTION_REFUSED, .help = "a checkpoint holds one fit, not a search"},
    {"weight-prior", .kind = OPTION_REFUSED,
     .help = "a Bayesian fit empties spare components itself, so run fit with a large -k"},
    {0},
};

/* 0 if there is no number at `*text`, which moves past it and any spaces around it. */
static size_t take_number(const char **text)
{
    char *end = (char *)*text + strspn(*text, " ");
    const size_t number = isdigit((unsigned char)*end) ? strtoull(end, &end, 10) : 0;
    *text = end + strspn(end, " ");
    return number;
}

/* Fills [BMX_MAX_SELECT_COUNTS] `counts`, and returns how many there are. */
static size_t parse_counts(const char *list, size_t *counts)
{
    size_t n = 0;
    for (const char *text = list;; text++) {
        size_t first = take_number(&text), last = first;
        if (strncmp(text, "..", 2) == 0 || *text == '-' || *text == ':') {
            text += *text == '.' ? 2 : 1;
            last = take_number(&text);
        }
        if (first == 0 || last < first || (*text && *text != ','))
            usage_error(
                &select_command,
                "-k must be numbers from 1, or rising ranges, as in 1..9 or 2,4,8, not \"%s\"",
                list);
        if (last - first >= BMX_MAX_SELECT_COUNTS - n || last > BMX_MAX_COMPONENTS)
            usage_error(&select_command, "-k takes at most %d numbers, each at most %d",
                        BMX_MAX_SELECT_COUNTS, BMX_MAX_COMPONENTS);
        while (first <= last)
            counts[n++] = first++;
        if (!*text)
            return n;
    }
}

static void note_collapses(const ranking *r)
{
    const size_t d = parameters_of(r->candidates->model).n_columns;
    bool *blamed = allocate(d, sizeof *blamed);
    name_list columns = {0};
    size_t repeated = 0, dropped = 0;
    for (const bmx_candidate *c = r->candidates; c < r->candidates + r->count; c++) {
        if (c->flaw != BMX_FLAW_REPEATED_VALUES && c->n_dropped == 0)
            continue;
        repeated += c->flaw == BMX_FLAW_REPEATED_VALUES;
        dropped += c->n_dropped;
        if (!blamed[c->column])
            name_list_add(&columns, r->names[c->column]);
        blamed[c->column] = true;
    }
    free(blamed);
    const size_t few = r->n_collapsed - repeated, unfitted = r->count - r->n_sound - r->n_collapsed;
    if (repeated > 0)
        note("passed over %zu fit%s that collapsed on repeated values in %s%s", repeated,
             plural(repeated), columns.text,
             d > 1 ? "; --columns can leave out a column of few values" : "");
    else if (dropped > 0)
        note("dropped %zu start%s that collapsed on repeated values in %s", dropped,
             plural(dropped), columns.text);
    if (few > 0)
        note("passed over %zu fit%s that collapsed on too few rows", few, plural(few));
    if (unfitted > 0)
        note("skipped %zu fit%s of more components than rows", unfitted, plural(unfitted));
}

static void note_outcome(const ranking *r, size_t n_rows)
{
    const bmx_candidate *best = r->candidates;
    char *heading = ranking_heading(r);
    note_collapses(r);
    note("%s, for %zu rows: log-likelihood %.9g, %s %.9g", heading, n_rows, best->log_likelihood,
         ranking_criterion(r), ranking_value(r, best));
    free(heading);
    if (r->n_counts > 1 && best->n_components == r->counts[r->n_counts - 1])
        note("that is the most components tried; a wider -k may do better");
    if (!best->converged)
        note("not converged after %zu iteration%s; raise --max-iter or --tol", best->n_iter,
             plural(best->n_iter));
}

static void print_json(const ranking *r, size_t n_rows)
{
    static const char *const criteria[] = {[BMX_BIC] = "bic", [BMX_AIC] = "aic", [BMX_ICL] = "icl"};
    json_t *rows = ranking_json(r), *extra = json_copy(json_array_get(rows, 0));
    json_object_del(extra, "flaw");
    json_object_del(extra, "n_dropped");
    json_object_update_new(extra, json_pack("{sI ss so}", "n_rows", (json_int_t)n_rows, "criterion",
                                            criteria[r->criterion], "table", rows));
    print_model_json(r->candidates->model, extra);
    json_decref(extra);
}

static bool select_for(const dataset *data, select_settings *settings)
{
    bmx_selection *selection = NULL;
    settings->select.column_names = (const char *const *)data->names;
    show_work(&settings->compute, "fitting and comparing models");
    const bmx_status status =
        bmx_select(&data->rows, &settings->select, &settings->compute, &selection);
    progress_clear();
    if (!succeeded(status, NULL))
        return false;
    settings->compute.progress = NULL;
    ranking ranks = ranking_of(selection, settings->select.criterion);
    note_outcome(&ranks, data->rows.n_rows);
    bool ok = !interrupted() &&
              save_model(ranks.candidates->model, settings->output, BMX_MODEL_AUTO) &&
              (!settings->plot || draw_ranking(&ranks, settings->plot));
    bmx_summary summary = {0};
    if (ok && !settings->json && prints_summary())
        ok = summarize(ranks.candidates->model, &data->rows, &settings->compute, &summary);
    if (settings->json)
        print_json(&ranks, data->rows.n_rows);
    else
        print_ranking(&ranks, summary.total_weight > 0 ? &summary : NULL);
    free(summary.sizes);
    ranking_free(&ranks);
    bmx_selection_free(selection);
    return ok;
}

/* For the dataset to leave room for. */
static bmx_fit_options largest_fit(const bmx_select_options *select)
{
    bmx_form forms[MAX_FORMS] = {0};
    const size_t n_forms = sort_forms(select->covariances, forms);
    bmx_fit_options fit = {
        .size = sizeof fit, .covariance = forms[n_forms - 1], .n_factors = select->n_factors};
    for (size_t i = 0; i < select->n_counts; i++)
        if (select->n_components[i] > fit.n_components)
            fit.n_components = select->n_components[i];
    return fit;
}

static bool run(const command *self, int argc, char **argv)
{
    const option_spec options[] = {
        {"components", "LIST", 'k', OPTION_LIST, offsetof(select_settings, counts),
         "numbers of components, as 2..6 or 2,4,8 (default: 1..9)"},
        {"covariance", "LIST", 0, OPTION_FORMS, offsetof(select_settings, covariances),
         "forms, or all 14 (default: full,diag,tied,spherical)"},
        {"criterion", "bic|aic|icl", 0, OPTION_CHOICE, offsetof(select_settings, select.criterion),
         "what to rank by; lower is better (default: bic)"},
        {"weights", "COLUMN", 0, OPTION_TEXT, offsetof(select_settings, input.weights),
         "count each row as many times as this column says"},
        ERROR_OPTIONS(select_settings),
        {"output", "MODEL", 'o', OPTION_TEXT, offsetof(select_settings, output),
         "save the chosen model as .bmx, or as convert would"},
        FORCE_OPTION(select_settings),
        {"plot", "FILE", 0, OPTION_TEXT, offsetof(select_settings, plot),
         "draw the criterion against k in this .svg file"},
        {"json", NULL, 0, OPTION_FLAG, offsetof(select_settings, json),
         "print the chosen model and the table as one JSON object"},
        {0},
    };
    select_settings settings = {.counts = "1..9"};
    bmx_select_options_init(&settings.select, sizeof settings.select);
    const option_group groups[] = {
        {"The models", options, &settings},
        family_options(&settings.family),
        {"Fitting", search_options, &settings.select},
        input_options(&settings.input),
        compute_options(&settings.compute),
        {0},
    };
    char **paths = parse_arguments(self, groups, argc, argv);
    if (settings.select.max_iter == 0)
        usage_error(self, "--max-iter must be at least 1");
    size_t counts[BMX_MAX_SELECT_COUNTS];
    settings.select.n_components = counts;
    settings.select.n_counts = parse_counts(settings.counts, counts);
    settings.select.n_factors = settings.family.n_factors;
    if (settings.select.n_factors)
        settings.covariances |= 1U << BMX_FACTOR;
    if (settings.covariances)
        settings.select.covariances = settings.covariances;
    if (!settle_family(self, &settings.family, settings.covariances, NULL, settings.output))
        return false;
    settings.select.noise = settings.family.noise;
    settings.select.df = settings.family.df;
    if (!check_plan(&(file_plan){NULL, paths, &settings.input, settings.force,
                                 .model = settings.output, .picture = settings.plot}))
        return false;

    const bmx_fit_options largest = largest_fit(&settings.select);
    dataset data = {0};
    const bool ok = dataset_load(&data, paths, &settings.input, &largest, &settings.compute) &&
                    select_for(&data, &settings);
    dataset_free(&data);
    return ok;
}

const command select_command = {
    .name = "select",
    .summary = "choose the number of components and the covariance",
    .operands = "DATA...",
    .n_operands = 1,
    .more_operands = true,
    .description =
        "Fits each number of components with each form of covariance, from many starts, and\n"
        "prints the fits, best first. One that owes its likelihood to a component collapsed on\n"
        "repeated values or too few rows is marked, and never chosen. DATA is as for fit.\n",
    .examples = "  bellmix select faithful.csv -o faithful.bmx --plot bic.svg\n"
                "  bellmix select penguins.csv -k 2..6 --columns 3..6 --criterion icl\n"
                "  bellmix select wine.csv --exclude Class --covariance all\n"
                "  bellmix select sift.bvecs -k 16,32,64,128 --covariance diag --json\n",
    .run = run,
};
