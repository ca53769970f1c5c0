/* bellmix: Gaussian mixtures, fast and exact.
 *
 * Conventions of every header:
 * - Arrays are row-major, owned by the caller, and need no padding or extra alignment.
 * - n is a number of rows, d of columns, k of components. Logarithms are natural.
 * - A struct that may grow starts with its own size, which the caller sets.
 * - When a call fails, bmx_last_error() says why. Its outputs are as they were, unless its own
 *   comment says otherwise.
 * - Any number of threads may share an object through const pointers. */
#ifndef BELLMIX_H
#define BELLMIX_H

#include "bellmix/adapt.h"
#include "bellmix/archive.h"
#include "bellmix/bayes.h"
#include "bellmix/bootstrap.h"
#include "bellmix/compute.h"
#include "bellmix/evaluate.h"
#include "bellmix/fisher.h"
#include "bellmix/fit.h"
#include "bellmix/graph.h"
#include "bellmix/inference.h"
#include "bellmix/integer_mixture.h"
#include "bellmix/many.h"
#include "bellmix/model.h"
#include "bellmix/model_file.h"
#include "bellmix/nulls.h"
#include "bellmix/picture.h"
#include "bellmix/pwl.h"
#include "bellmix/pwl_design.h"
#include "bellmix/reader.h"
#include "bellmix/rows.h"
#include "bellmix/select.h"
#include "bellmix/source.h"
#include "bellmix/stats.h"
#include "bellmix/status.h"
#include "bellmix/summary.h"
#include "bellmix/tensor.h"

#endif
