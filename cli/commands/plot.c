#include <math.h>
#include <string.h>

#include "commands/commands.h"
#include "input/model_columns.h"
#include "output/model.h"
#include "output/plan.h"
#include "pictures/pictures.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/terminal.h"

enum { MAX_POINTS = 1000000 };

typedef struct {
    const char *output, *show, *limits;
    size_t points, seed;
    bool force, contours;
    input_settings input;
    bmx_compute compute;
} plot_settings;

static const option_spec options[] = {
    {"output", "FILE", 'o', OPTION_TEXT, offsetof(plot_settings, output),
     "write this .svg file, and not standard output"},
    FORCE_OPTION(plot_settings),
    {"show", "COLUMNS", 0, OPTION_LIST, offsetof(plot_settings, show),
     "which of the model's columns to draw (default: up to 6)"},
    {"contours", NULL, 0, OPTION_FLAG, offsetof(plot_settings, contours),
     "draw contours of the density, and no ellipses"},
    {"color-by", "COLUMN", 0, OPTION_TEXT, offsetof(plot_settings, input.keep),
     "colour the rows by these classes, not by component"},
    {"limits", "A=LOW..HIGH", 0, OPTION_LIST, offsetof(plot_settings, limits),
     "the ends of some axes; either end may be left out"},
    {"max-points", "N", 0, OPTION_POSITIVE, offsetof(plot_settings, points),
     "of more rows than N, draw a sample (default: 3000)"},
    {"seed", "N", 0, OPTION_WHOLE, offsetof(plot_settings, seed),
     "the same seed gives the same sample (default: 0)"},
    {"weights", "COLUMN", 0, OPTION_TEXT, offsetof(plot_settings, input.weights),
     "in histograms, count each row as many times as this says"},
    {0},
};

static bool choose_shown(scene *s, const char *list, const char *model_path)
{
    const bmx_parameters model = parameters_of(s->model);
    const size_t d = model.n_columns;
    if (!list) {
        s->n_shown = d < USUAL_SHOWN ? d : USUAL_SHOWN;
        if (s->n_shown < d)
            note("drew the %zu of %zu columns that best tell the components apart; --show picks "
                 "others",
                 s->n_shown, d);
        return succeeded(bmx_telling_columns(s->model, s->n_shown, s->columns), NULL);
    }
    column_set listed = {0};
    const bool ok =
        list_model_columns(&model, model_path, "--show", list, &listed) &&
        (listed.count <= MAX_SHOWN ||
         fail("--show names %zu columns, but a picture holds %d", listed.count, MAX_SHOWN));
    for (; ok && s->n_shown < listed.count; s->n_shown++)
        s->columns[s->n_shown] = listed.indices[s->n_shown];
    free(listed.indices);
    return ok;
}

/* Sets the ends that the list gives, and the others to NaN. */
static bool take_limits(scene *s, const char *list, const char *model_path)
{
    const bmx_parameters model = parameters_of(s->model);
    OWNED double *ends = allocate(model.n_columns, 2 * sizeof *ends);
    column_set listed = {0};
    bool ok = !list || list_model_values(&model, model_path, "--limits", list, true, &listed, ends);
    for (size_t i = 0; i < 2 * s->n_shown; i++)
        s->limits[i] = NAN;
    for (size_t i = 0; ok && i < listed.count; i++) {
        size_t a = 0;
        while (a < s->n_shown && s->columns[a] != listed.indices[i])
            a++;
        const char *name = s->names[listed.indices[i]];
        if (a == s->n_shown)
            ok = fail("--limits names %s, which is not drawn; add it to --show", name);
        else if (ends[2 * i] >= ends[2 * i + 1])
            ok = fail("--limits for %s must rise from LOW to HIGH", name);
        else
            memcpy(s->limits + 2 * a, ends + 2 * i, 2 * sizeof *ends);
    }
    free(listed.indices);
    return ok;
}

static bool plot(const bmx_model *model, char **paths, const plot_settings *settings)
{
    const bmx_parameters parameters = parameters_of(model);
    scene s = {model, column_names_of(&parameters), .contours = settings->contours};
    input in = {0};
    bool ok =
        choose_shown(&s, settings->show, paths[0]) && take_limits(&s, settings->limits, paths[0]);
    if (ok && paths[1])
        ok = input_open(&in, paths[1], &settings->input, &parameters) &&
             scene_read(&s, &in, &settings->compute, settings->points, settings->seed);
    const bmx_scene view = scene_view(&s);
    ok = ok && succeeded(bmx_scene_limits(&view, s.limits), NULL) &&
         draw_mixture(&s, settings->output);
    input_close(&in);
    scene_free(&s);
    return ok;
}

static bool run(const command *self, int argc, char **argv)
{
    plot_settings settings = {.points = 3000, .input.group_option = "--color-by"};
    const option_group own = {"The picture", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);
    if (paths[1] && paths[2])
        usage_error(self, "\"%s\" is one argument too many", paths[2]);
    if (settings.input.keep && !paths[1])
        usage_error(self, "--color-by needs DATA");
    if (settings.points > MAX_POINTS)
        usage_error(self, "--max-points must be at most %d", MAX_POINTS);
    if (!settings.output && output_is_terminal())
        usage_error(self, "name the picture with -o, such as -o picture.svg");
    if (!check_plan(&(file_plan){paths[0], paths + 1, &settings.input, settings.force,
                                 .picture = settings.output}))
        return false;

    const bmx_model *model = load_model(paths[0]);
    return model && plot(model, paths, &settings);
}

const command plot_command = {
    .name = "plot",
    .summary = "draw a model over its data, as SVG",
    .operands = "MODEL [DATA]",
    .n_operands = 1,
    .more_operands = true,
    .description =
        "Draws the rows of DATA, coloured by their likeliest component, with an ellipse for each\n"
        "component. One column gives a histogram with the density, and more than two a grid of\n"
        "pairs. The model's columns are found by name. Without DATA, the model is drawn alone.\n",
    .examples =
        "  bellmix plot faithful.bmx faithful.csv -o faithful.svg\n"
        "  bellmix plot penguins.bmx penguins.csv --show bill_length_mm,body_mass_g > pair.svg\n"
        "  bellmix plot penguins.bmx penguins.csv --color-by species --contours -o species.svg\n"
        "  bellmix plot faithful.bmx faithful.csv --limits waiting=40..100 -o close.svg\n",
    .run = run,
};
