/* Six of Okabe and Ito's colours, which colour-blind readers tell apart, come first. Each later
 * one is the furthest from all before it, in Ottosson's perceptual space Oklab. */
#include <math.h>

#include "bellmix/picture.h"
#include "core/modes.h"

static const uint32_t FIRST[] = {0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0xd55e00, 0x56b4e9};

/* The candidates have so many levels of red, green and blue. They must show on white, and differ
 * from the greys that lines and rows of no group have. */
enum { LEVELS = 11, LEVEL_STEP = 23, N_FIRST = sizeof FIRST / sizeof *FIRST };
static const double DARKEST = 0.38, LIGHTEST = 0.8, LEAST_CHROMA = 0.07, MOST_CHROMA = 0.24;

typedef struct {
    uint32_t rgb;
    float lightness, a, b;
    float nearest; /* its squared distance from the colours taken */
} colour;

static double linear(uint32_t channel)
{
    const double value = (channel & 255) / 255.0;
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

static colour colour_of(uint32_t rgb)
{
    const double r = linear(rgb >> 16), g = linear(rgb >> 8), b = linear(rgb);
    const double l = cbrt(0.4122 * r + 0.5363 * g + 0.0514 * b);
    const double m = cbrt(0.2119 * r + 0.6807 * g + 0.1074 * b);
    const double s = cbrt(0.0883 * r + 0.2817 * g + 0.6300 * b);
    return (colour){rgb, (float)(0.2105 * l + 0.7936 * m - 0.0041 * s),
                    (float)(1.9780 * l - 2.4286 * m + 0.4506 * s),
                    (float)(0.0259 * l + 0.7828 * m - 0.8087 * s), INFINITY};
}

/* Lightness counts for less, since a translucent point loses some of it. */
static float squared_distance(const colour *x, const colour *y)
{
    const float l = (x->lightness - y->lightness) * 0.7F, a = x->a - y->a, b = x->b - y->b;
    return l * l + a * a + b * b;
}

void bmx_colours(size_t count, uint32_t *colours)
{
    BMX_DEFAULT_MODES;
    colour candidates[LEVELS * LEVELS * LEVELS];
    size_t n = 0, furthest = 0;
    for (uint32_t i = 0; i < LEVELS * LEVELS * LEVELS; i++) {
        candidates[n] = colour_of(
            LEVEL_STEP * (i / LEVELS / LEVELS << 16 | i / LEVELS % LEVELS << 8 | i % LEVELS));
        const double lightness = candidates[n].lightness,
                     chroma = hypotf(candidates[n].a, candidates[n].b);
        n += lightness >= DARKEST && lightness <= LIGHTEST && chroma >= LEAST_CHROMA &&
             chroma <= MOST_CHROMA;
    }
    for (size_t i = 0; colours && i < count; i++) {
        colours[i] = i < N_FIRST       ? FIRST[i]
                     : i < BMX_COLOURS ? candidates[furthest].rgb
                                       : colours[i - BMX_COLOURS];
        const colour taken = colour_of(colours[i]);
        furthest = 0;
        for (size_t c = 0; c < n && i < BMX_COLOURS; c++) {
            candidates[c].nearest =
                fminf(candidates[c].nearest, squared_distance(candidates + c, &taken));
            furthest = candidates[c].nearest > candidates[furthest].nearest ? c : furthest;
        }
    }
}
