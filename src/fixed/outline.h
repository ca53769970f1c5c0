/* A curve as a chain of chords that stay far closer to it than an output step. The designer works
 * on this, so the function is evaluated once however many tables are tried. */
#ifndef BMX_FIXED_OUTLINE_H
#define BMX_FIXED_OUTLINE_H

#include "fixed/curve.h"

typedef struct {
    double x, y;
    /* How far the curve strays from the chord that ends here. A bound if every input was
     * evaluated, which is so unless the target is monotone. */
    double slack;
} bmx_knot;

/* Where the curve, rounded, stays at the value that it has at one end of the domain. */
typedef struct {
    int value;
    int64_t edge; /* the innermost input of that stretch */
} bmx_tail;

typedef struct {
    bmx_knot *knots;
    size_t n_knots, room;
    int direction; /* 1 if the curve never falls, -1 if it never rises, and otherwise 0 */
    bmx_tail left, right;
    double percent_base; /* the steps that count as 100 percent */
} bmx_outline;

/* Release `knots` with free(), whatever this returns. */
bmx_status bmx_trace(bmx_curve *curve, bmx_outline *outline);

/* The chord that ends at `knot`, at x. */
static inline double bmx_chord_at(const bmx_knot *knot, double x)
{
    const bmx_knot *before = knot - 1;
    return before->y + (x - before->x) * ((knot->y - before->y) / (knot->x - before->x));
}

/* The refusal of a function that no table could follow. */
bmx_status bmx_fail_irregular(void);

#endif
