/* A table and its evaluator, as a C header that needs nothing else. */
#include <math.h>
#include <stdio.h>

#include "output/file.h"
#include "output/pwl.h"
#include "support/memory.h"

/* Each @ stands for the name. */
static const char TOP[] = "#ifndef @_INCLUDED\n"
                          "#define @_INCLUDED\n"
                          "\n"
                          "#include <stdint.h>\n"
                          "\n"
                          "/* The low two bits of x_base select the shift of the slope. */\n"
                          "static const struct @_segment {\n"
                          "    int32_t x_base;\n"
                          "    int16_t y_base;\n"
                          "    int16_t slope;\n"
                          "} @_segments[] = {\n";

static const char BOTTOM[] =
    "};\n"
    "\n"
    "static inline int16_t @_apply(int32_t x)\n"
    "{\n"
    "    const struct @_segment *segment = @_segments;\n"
    "    int count = (int)(sizeof @_segments / sizeof *segment), shift;\n"
    "    int64_t y;\n"
    "    for (; count > 1; count -= count / 2)\n"
    "        if (segment[count / 2].x_base <= (x | 3))\n"
    "            segment += count / 2;\n"
    "    shift = 8 * (int)((segment->x_base & 3) + 1);\n"
    "    y = (int64_t)x - (segment->x_base & ~(int32_t)3);\n"
    "    y = y > 0 ? y * segment->slope : 0;\n"
    "    y = segment->y_base + (y < 0 ? ~(~y >> shift) : y >> shift);\n"
    "    return (int16_t)(y < INT16_MIN ? INT16_MIN : y > INT16_MAX ? INT16_MAX : y);\n"
    "}\n"
    "\n"
    "#endif\n";

static void put_named(FILE *file, const char *text, const char *name)
{
    for (; *text; text++)
        if (*text == '@')
            fputs(name, file);
        else
            fputc(*text, file);
}

static void put_comment(FILE *file, const pwl_result *result, const char *name)
{
    const bmx_pwl_target *target = &result->target;
    fprintf(file,
            "/* Written by bellmix pwl.\n *\n * %s_apply(x) / %.15g approximates %s(x / %.15g)",
            name, target->scale_out, result->function, target->scale_in);
    if (target->function == BMX_FUNCTION_LEAKY_RELU)
        fprintf(file, " with slope %.15g", target->negative_slope);
    if (target->function == BMX_FUNCTION_CLIP)
        fprintf(file, " to [%.15g, %.15g]", target->clip[0], target->clip[1]);
    fprintf(file, ", held to the int16 range.\n * The greatest error is %.6g, over every int32",
            result->error.max_error);
    if (isfinite(target->domain[0]) || isfinite(target->domain[1]))
        fprintf(file, " with x / %.15g from %.15g to %.15g", target->scale_in, target->domain[0],
                target->domain[1]);
    fputs(". */\n", file);
}

bool save_pwl_header(const pwl_result *result, const char *name, const char *path)
{
    OWNED char *text = NULL;
    size_t size = 0;
    FILE *file = allocated(open_memstream(&text, &size));
    put_comment(file, result, name);
    put_named(file, TOP, name);
    for (size_t i = 0; i < result->n_segments; i++) {
        const bmx_segment *segment = &result->segments[i];
        fprintf(file, "    {%d, %d, %d},\n", segment->x_base, segment->y_base, segment->slope);
    }
    put_named(file, BOTTOM, name);
    const bool failed = ferror(file);
    allocated(fclose(file) || failed ? NULL : text);
    return save_bytes(path, text, size);
}
