/* The options that say where work runs. */
#ifndef CLI_COMPUTE_H
#define CLI_COMPUTE_H

#include "bellmix/compute.h"
#include "support/options.h"

/* Gives `compute` its defaults, with a callback that cancels on Ctrl-C. */
option_group compute_options(bmx_compute *compute);

#endif
