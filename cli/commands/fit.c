#include <ctype.h>
#include <math.h>

#include "bellmix/evaluate.h"
#include "bellmix/model_file.h"
#include "commands/commands.h"
#include "commands/family.h"
#include "commands/fit_groups.h"
#include "commands/fitting.h"
#include "commands/prior.h"
#include "output/csv.h"
#include "output/file.h"
#include "output/fit.h"
#include "output/folder.h"
#include "output/model.h"
#include "rows/dataset.h"
#include "support/compute.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/interrupt.h"

typedef struct {
    size_t n_components; /* 0 until given */
    int covariance;      /* -1 until given */
    const char *init, *output, *checkpoint;
    const char *labels, *start_labels, *frozen, *by;
    bool json, force;
    input_settings input;
    bmx_fit_options fit;
    family_settings family;
    prior_settings prior;
    bmx_compute compute;
} fit_settings;

/* Takes the number of components and their form from the options, or else the starting model. That
 * may be of any form that has the same layout. */
static bool choose_shape(fit_settings *settings, const bmx_model *start, const bmx_parameters *init)
{
    bmx_fit_options *fit = &settings->fit;
    fit->init = start ? init : NULL;
    const unsigned named = settings->covariance >= 0 ? 1U << settings->covariance : 0;
    if (!settle_family(&fit_command, &settings->family, named, fit->init, settings->output))
        return false;
    fit->noise = settings->family.noise;
    fit->df = settings->family.df;
    fit->n_factors = settings->family.n_factors;
    fit->n_components = start ? init->n_components : settings->n_components;
    fit->covariance = settings->covariance >= 0 ? (bmx_form)settings->covariance
                      : fit->n_factors          ? BMX_FACTOR
                      : start                   ? bmx_model_form(start)
                                                : BMX_FULL;
    if ((settings->n_components > 0 && settings->n_components != fit->n_components) ||
        (start && form_info(fit->covariance, 1, 1).layout != init->covariance))
        return fail("%s has %zu component%s with %s covariance, and -k and --covariance must agree",
                    settings->init, fit->n_components, plural(fit->n_components),
                    covariance_name(bmx_model_form(start)));
    if (bmx_model_format_for(settings->output) == BMX_MODEL_YAEL && has_matrices(fit->covariance))
        return fail("the name %s asks for Yael's format, which needs --covariance diag; or end it "
                    "with .bmx",
                    settings->output);
    return true;
}

/* Moves what is to be frozen to the components in a list such as "0,2", unless that is null. */
static bool choose_frozen(const char *list, bmx_fit_options *fit, uint8_t **each)
{
    const size_t k = fit->n_components;
    if (!list || k > BMX_MAX_COMPONENTS)
        return true;
    fit->freeze_each = *each = allocate(k, 1);
    for (const char *item = list; item;) {
        char *end = NULL;
        const size_t j = strtoull(item, &end, 10);
        if (!isdigit((unsigned char)*item) || j >= k || (*end && *end != ','))
            return fail("--freeze-only takes components from 0 to %zu, not \"%s\"", k - 1, list);
        (*each)[j] = (uint8_t)fit->freeze;
        item = *end ? end + 1 : NULL;
    }
    fit->freeze = 0;
    return true;
}

static const bmx_criteria NO_CRITERIA = {sizeof NO_CRITERIA, NAN, NAN, NAN};

/* Row weights that are no counts leave a sound fit, but only its log-likelihood means anything. */
static bool find_criteria(const bmx_model *model, const bmx_rows *rows, const bmx_compute *compute,
                          bmx_criteria *criteria)
{
    bmx_status status =
        bmx_information_criteria(model, bmx_model_n_parameters(model), rows, compute, criteria);
    if (status == BMX_ERR_DATA) {
        note("there is no BIC or AIC: %s", bmx_last_error());
        status = bmx_log_likelihood(model, rows, compute, &criteria->log_likelihood, NULL);
    }
    return succeeded(status, NULL);
}

static void print_fit(const bmx_model *model, const bmx_fit_report *report, size_t n_rows,
                      bmx_criteria criteria, const labelling *classes, bool json)
{
    const double log_likelihood = criteria.log_likelihood, bic = criteria.bic;
    if (!json) {
        note("fitted %zu row%s in %zu iteration%s: log-likelihood %.9g, BIC %.9g", n_rows,
             plural(n_rows), report->n_iter, plural(report->n_iter), log_likelihood, bic);
        print_model(model, NULL);
        return;
    }
    json_t *extra = json_of_fit(report, parameters_of(model).n_components, n_rows, criteria);
    if (classes->n_classes)
        json_object_set_new(extra, "classes", json_array());
    for (size_t j = 0; j < classes->n_classes; j++)
        json_array_append_new(json_object_get(extra, "classes"),
                              json_string_nocheck(classes->names[j]));
    print_model_json(model, extra);
    json_decref(extra);
}

static bool print_to_read(const bmx_model *model, const bmx_fit_report *report,
                          const bmx_rows *rows, const bmx_compute *compute)
{
    bmx_summary summary;
    const bool ok = summarize(model, rows, compute, &summary);
    note("fitted in %zu iteration%s", report->n_iter, plural(report->n_iter));
    print_summary(model, ok ? &summary : NULL);
    free(summary.sizes);
    return ok;
}

/* After Ctrl-C. An unfinished model does not take the place of an older one. */
static void keep_unfinished(const bmx_model *model, const bmx_fit_report *report,
                            const dataset *data, const fit_settings *settings)
{
    if (settings->output) {
        char *path = path_for_unfinished(settings->output, settings->init);
        if (bmx_model_save_as(model, path, BMX_MODEL_AUTO) == BMX_OK)
            last_note("saved the model after iteration %zu as %s", report->n_iter, path);
        else
            last_note("%s", bmx_last_error());
        free(path);
    }
    print_fit(model, report, data->rows.n_rows, NO_CRITERIA, &data->classes, settings->json);
    flush_output();
}

static bool fit_dataset(const dataset *data, fit_settings *settings)
{
    bmx_model *model = NULL;
    bmx_fit_report *report = NULL;
    bmx_criteria criteria = NO_CRITERIA;
    const bool is_read = !settings->json && prints_summary();
    settings->fit.labels = settings->labels ? data->classes.labels : NULL;
    settings->fit.start_labels = settings->start_labels ? data->classes.labels : NULL;
    settings->fit.keep_if_cancelled = true;
    bool ok = fit_and_report(&data->rows, &settings->fit, &settings->compute, settings->checkpoint,
                             &model, &report) &&
              !interrupted() &&
              (is_read || find_criteria(model, &data->rows, &settings->compute, &criteria));
    if (ok) {
        ok = save_model(model, settings->output, BMX_MODEL_AUTO);
        if (is_read)
            ok = print_to_read(model, report, &data->rows, &settings->compute) && ok;
        else
            print_fit(model, report, data->rows.n_rows, criteria, &data->classes, settings->json);
    } else if (model && interrupted()) {
        keep_unfinished(model, report, data, settings);
    }
    bmx_fit_report_free(report);
    bmx_model_free(model);
    return ok;
}

static void choose_kept_column(fit_settings *s)
{
    s->input.keep = s->by ? s->by : s->labels ? s->labels : s->start_labels;
    s->input.group_option = s->by ? "--by" : s->labels ? "--labels" : "--labels-init";
    s->input.keeps_groups = s->by != NULL;
}

static bool run(const command *self, int argc, char **argv)
{
    const option_spec options[] = {
        {"components", "K", 'k', OPTION_POSITIVE, offsetof(fit_settings, n_components),
         "the number of components; needed without --init"},
        {"covariance", "FORM", 0, OPTION_FORM, offsetof(fit_settings, covariance),
         "full (default), diag, tied, spherical, or as in mclust"},
        {"weights", "COLUMN", 0, OPTION_TEXT, offsetof(fit_settings, input.weights),
         "count each row as many times as this column says"},
        ERROR_OPTIONS(fit_settings),
        {"by", "COLUMN", 0, OPTION_TEXT, offsetof(fit_settings, by),
         "fit each group of rows apart; -o is then a folder"},
        {"init", "MODEL", 0, OPTION_TEXT, offsetof(fit_settings, init), "start from this model"},
        {"labels", "COLUMN", 0, OPTION_TEXT, offsetof(fit_settings, labels),
         "rows' known classes, which may be missing"},
        {"labels-init", "COLUMN", 0, OPTION_TEXT, offsetof(fit_settings, start_labels),
         "only start from such classes"},
        {"freeze-only", "LIST", 0, OPTION_LIST, offsetof(fit_settings, frozen),
         "limit --freeze to these components, counted from 0"},
        {"output", "MODEL", 'o', OPTION_TEXT, offsetof(fit_settings, output),
         "save the model as .bmx, or as convert would"},
        FORCE_OPTION(fit_settings),
        {"checkpoint", "FILE", 0, OPTION_TEXT, offsetof(fit_settings, checkpoint),
         "save each iteration here, and carry on from here"},
        {"json", NULL, 0, OPTION_FLAG, offsetof(fit_settings, json),
         "print the model and the fit as one JSON object"},
        {0},
    };
    fit_settings settings = {.covariance = -1};
    const option_group groups[] = {
        {"The model", options, &settings},
        family_options(&settings.family),
        fitting_options(&settings.fit),
        prior_options(&settings.prior),
        input_options(&settings.input),
        compute_options(&settings.compute),
        {0},
    };
    char **paths = parse_arguments(self, groups, argc, argv);
    if (settings.n_components == 0 && !settings.init)
        usage_error(self, "give the number of components with -k");
    if (settings.labels && settings.start_labels)
        usage_error(self, "give --labels or --labels-init, not both");
    if (settings.frozen && !settings.fit.freeze)
        usage_error(self, "--freeze-only needs --freeze");
    if (settings.by && (settings.labels || settings.start_labels || settings.checkpoint))
        usage_error(self, "--by cannot go with --labels, --labels-init or --checkpoint");
    choose_kept_column(&settings);
    settings.fit.prior = chosen_prior(self, &settings.prior);
    const char *folder = settings.by ? settings.output : NULL;
    settings.output = folder ? NULL : settings.output;
    const file_plan plan = {settings.init,
                            paths,
                            &settings.input,
                            settings.force,
                            .model = settings.output,
                            .checkpoint = settings.checkpoint};
    if (!check_plan(&plan) || (folder && !check_folder(folder)))
        return false;

    const bmx_model *start = settings.init ? load_model(settings.init) : NULL;
    if (settings.init && !start)
        return false;
    const bmx_parameters init = start ? parameters_of(start) : (bmx_parameters){0};
    dataset data = {0};
    OWNED uint8_t *frozen = NULL;
    bool ok = choose_shape(&settings, start, &init) &&
              choose_frozen(settings.frozen, &settings.fit, &frozen) &&
              dataset_load(&data, paths, &settings.input, &settings.fit, &settings.compute);
    settings.fit.column_names = (const char *const *)data.names;
    ok = ok && (settings.by ? fit_groups(&data, &settings.fit, &settings.compute, plan, folder,
                                         settings.json)
                            : fit_dataset(&data, &settings));
    dataset_free(&data);
    return ok;
}

const command fit_command = {
    .name = "fit",
    .summary = "fit a mixture to a table",
    .operands = "DATA... -k K",
    .n_operands = 1,
    .more_operands = true,
    .description =
        "Fits a Gaussian mixture to the measurements in DATA, and prints each component's\n"
        "weight, means and standard deviations. DATA is a text table, .npy, .npz, .fvecs,\n"
        ".bvecs or .ivecs, with or without gzip, or - for standard input. Several files count\n"
        "as one, of any size. Ctrl-C prints and saves the model so far.\n",
    .examples = "  bellmix fit faithful.csv -k 3 --covariance tied -o faithful.bmx\n"
                "  bellmix fit penguins.csv -k 3 --columns 3..6 --covariance VEV\n"
                "  bellmix fit penguins.csv -k 2 --columns 3..6 --by species -o models\n"
                "  bellmix fit faithful.csv -k 8 --weight-prior dirichlet-process\n"
                "  bellmix fit sift.bvecs -k 256 --covariance diag --json\n"
                "  bellmix fit part-*.npy -k 64 --memory 2G --checkpoint fit.state -o big.bmx\n",
    .run = run,
};
