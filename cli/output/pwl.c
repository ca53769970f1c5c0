#include "output/pwl.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "output/csv.h"
#include "output/file.h"
#include "output/model.h"
#include "support/memory.h"
#include "system/terminal.h"

int64_t segment_start(const pwl_result *result, size_t index)
{
    return result->segments[index].x_base & ~3;
}

/* Where the next one starts, or int32 ends. */
static int64_t segment_end(const pwl_result *result, size_t index)
{
    return index + 1 < result->n_segments ? segment_start(result, index + 1) : INT32_MAX + 1LL;
}

bool error_between(const pwl_result *result, int64_t first, int64_t last, bmx_pwl_error *error)
{
    bmx_pwl_target part = result->target;
    part.domain[0] = fmax(part.domain[0], (double)first / part.scale_in);
    part.domain[1] = fmin(part.domain[1], (double)last / part.scale_in);
    *error = (bmx_pwl_error){.size = sizeof *error};
    return bmx_pwl_measure(result->table, &part, NULL, error) == BMX_OK;
}

/* NaN for a segment outside the domain. */
static double segment_error(const pwl_result *result, size_t index)
{
    bmx_pwl_error error;
    const int64_t first = index ? segment_start(result, index) : INT32_MIN;
    return error_between(result, first, segment_end(result, index) - 1, &error) ? error.max_error
                                                                                : NAN;
}

static void print_for_reading(const pwl_result *result)
{
    printf("%11s %6s %6s %14s %12s %12s %10s\n", "x_base", "y_base", "slope", "x", "y", "dy/dx",
           "max_error");
    for (size_t i = 0; i < result->n_segments; i++) {
        const bmx_segment *segment = &result->segments[i];
        const bmx_line *line = &result->lines[i];
        const double error = segment_error(result, i);
        printf("%11d %6d %6d %14.7g %12.6g %12.6g", segment->x_base, segment->y_base,
               segment->slope, line->x, line->y, line->slope);
        if (isnan(error))
            putchar('\n');
        else
            printf(" %10.4g\n", error);
    }
}

static void print_csv(const pwl_result *result)
{
    static const char *const names[] = {"x_base", "y_base", "slope",    "x",
                                        "y",      "dy_dx",  "max_error"};
    for (size_t c = 0; c < sizeof names / sizeof *names; c++)
        put_text(names[c]);
    end_row();
    for (size_t i = 0; i < result->n_segments; i++) {
        const bmx_segment *segment = &result->segments[i];
        const bmx_line *line = &result->lines[i];
        const double values[] = {segment->x_base, segment->y_base, segment->slope,          line->x,
                                 line->y,         line->slope,     segment_error(result, i)};
        for (size_t c = 0; c < sizeof values / sizeof *values; c++)
            if (isnan(values[c]))
                put_missing();
            else
                put_double(values[c]);
        end_row();
    }
}

void print_pwl(const pwl_result *result)
{
    if (saves_to_output())
        return;
    if (output_is_terminal())
        print_for_reading(result);
    else
        print_csv(result);
}

static json_t *json_range(const double range[2])
{
    return json_pack("[oo]", json_finite(range[0]), json_finite(range[1]));
}

bool save_pwl_json(const pwl_result *result, const char *path)
{
    const bmx_pwl_target *target = &result->target;
    json_t *segments = json_array(), *lines = json_array();
    for (size_t i = 0; i < result->n_segments; i++) {
        const bmx_segment *segment = &result->segments[i];
        const bmx_line *line = &result->lines[i];
        json_array_append_new(segments, json_pack("{si si si}", "x_base", segment->x_base, "y_base",
                                                  segment->y_base, "slope", segment->slope));
        json_array_append_new(
            lines, json_pack("{sf sf sf}", "x", line->x, "y", line->y, "slope", line->slope));
    }
    const bool leaky = target->function == BMX_FUNCTION_LEAKY_RELU;
    const bool clip = target->function == BMX_FUNCTION_CLIP;
    json_t *object = json_pack(
        "{ss so* so* sf sf so sf so si si so so}", "function", result->function, "negative_slope",
        leaky ? json_real(target->negative_slope) : NULL, "clip",
        clip ? json_range(target->clip) : NULL, "scale_in", target->scale_in, "scale_out",
        target->scale_out, "domain", json_range(target->domain), "max_error",
        result->error.max_error, "max_error_percent", json_finite(result->error.max_error_percent),
        "worst_input", result->error.worst_input, "n_segments", (int)result->n_segments, "segments",
        segments, "lines", lines);
    OWNED char *text = allocated(json_dumps(object, 0));
    OWNED char *line = format_text("%s\n", text);
    json_decref(object);
    return save_bytes(path, line, strlen(line));
}
