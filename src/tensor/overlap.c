/* Two elements meet if a sum of strides, each times a bounded whole number, hits a target. The
 * search takes the largest stride first, so that for views cut from one array it barely branches.
 */
#include "tensor/overlap.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"

enum { MAX_TERMS = 2 * BMX_MAX_RANK + 1, MAX_TRIES = 1 << 20 };

/* Is `target` the sum of each stride times a number from 0 to its `most`? */
typedef struct {
    int64_t target;
    size_t n;
    struct {
        int64_t stride, most;   /* strides are positive, and fall */
        int64_t reach, divisor; /* of this term and the later ones */
    } terms[MAX_TERMS + 1];
    int tries;
} equation;

typedef enum { APART, SHARED, UNDECIDED } verdict;

/* Adds stride times a number from `least` to `most`. */
static void add_term(equation *e, int64_t stride, int64_t least, int64_t most)
{
    e->target -= stride * (stride < 0 ? most : least);
    stride = llabs(stride);
    if (stride == 0 || least == most)
        return;
    size_t at = 0;
    while (at < e->n && e->terms[at].stride > stride)
        at++;
    if (at == e->n || e->terms[at].stride != stride) {
        memmove(e->terms + at + 1, e->terms + at, (e->n++ - at) * sizeof *e->terms);
        e->terms[at].stride = stride;
        e->terms[at].most = 0;
    }
    e->terms[at].most += most - least;
}

static int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : a;
}

static verdict search(equation *e, size_t at, int64_t target)
{
    if (target == 0)
        return SHARED;
    if (target < 0 || target > e->terms[at].reach || target % e->terms[at].divisor)
        return APART;
    const int64_t stride = e->terms[at].stride, most = e->terms[at].most;
    for (int64_t times = target / stride < most ? target / stride : most;
         times >= 0 && target - times * stride <= e->terms[at + 1].reach; times--) {
        const verdict found =
            ++e->tries > MAX_TRIES ? UNDECIDED : search(e, at + 1, target - times * stride);
        if (found != APART)
            return found;
    }
    return APART;
}

static verdict solve(equation *e)
{
    for (size_t at = e->n; at-- > 0;) {
        e->terms[at].reach = e->terms[at + 1].reach + e->terms[at].stride * e->terms[at].most;
        e->terms[at].divisor = gcd(e->terms[at].stride, e->terms[at + 1].divisor);
    }
    return search(e, 0, e->target);
}

bmx_status bmx_check_distinct(const bmx_tensor *out, const char *name)
{
    /* Two sets of indices differ first along some axis, and freely along the later ones. */
    for (size_t first = 0; first < out->rank && bmx_view_count(out) > 0; first++) {
        if (out->shape[first] == 1)
            continue;
        equation e = {0};
        for (size_t a = first; a < out->rank; a++) {
            const int64_t last = (int64_t)out->shape[a] - 1;
            add_term(&e, out->strides[a], a == first ? 1 : -last, last);
        }
        const verdict found = solve(&e);
        if (found != APART)
            return bmx_fail(BMX_ERR_ARGUMENT, "elements of %s %s one another, given its strides",
                            name, found == SHARED ? "overlap" : "may overlap");
    }
    return BMX_OK;
}

/* Finds how many bytes b's first element lies past a's. False if they are in separate memories. */
static bool measure_gap(const bmx_backend *backend, const bmx_tensor *a, const bmx_tensor *b,
                        int64_t *gap)
{
    const bool handles = a->on_device && strcmp(backend->name, "opencl") == 0;
    *gap = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data) + bmx_view_place(b).offset -
           bmx_view_place(a).offset;
    return a->on_device == b->on_device && (!handles || a->data == b->data);
}

bool bmx_same_elements(const bmx_backend *backend, const bmx_tensor *a, const bmx_tensor *b)
{
    int64_t gap;
    return measure_gap(backend, a, b, &gap) && gap == 0 &&
           memcmp(a->strides, b->strides, a->rank * sizeof *a->strides) == 0;
}

/* Adds the offset of any element of the view, times `unit`. */
static void add_offsets(equation *e, const bmx_tensor *view, int64_t unit)
{
    for (size_t a = 0; a < view->rank; a++)
        add_term(e, unit * view->strides[a], 0, (int64_t)view->shape[a] - 1);
}

bmx_status bmx_check_apart(const bmx_backend *backend, const bmx_tensor *out, const char *name,
                           const bmx_tensor *other, const char *other_name)
{
    equation e = {0};
    if (!bmx_view_count(out) || !bmx_view_count(other) ||
        !measure_gap(backend, out, other, &e.target))
        return BMX_OK;
    /* Elements are aligned, so of two that meet, the smaller starts a whole number of its own size
     * into the larger. */
    const int64_t ours = (int64_t)bmx_dtype_size(out->dtype);
    const int64_t theirs = (int64_t)bmx_dtype_size(other->dtype);
    add_offsets(&e, out, ours);
    add_offsets(&e, other, -theirs);
    if (ours > theirs)
        add_term(&e, theirs, 0, ours / theirs - 1);
    else
        add_term(&e, -ours, 0, theirs / ours - 1);
    const verdict found = solve(&e);
    return found == APART ? BMX_OK
                          : bmx_fail(BMX_ERR_ARGUMENT, "%s %s %s", name,
                                     found == SHARED ? "overlaps" : "may overlap", other_name);
}
