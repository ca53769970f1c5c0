#include "support/compute.h"

#include "system/interrupt.h"

static int stop_if_interrupted(const bmx_progress *progress, void *context)
{
    (void)progress;
    (void)context;
    return interrupted();
}

option_group compute_options(bmx_compute *compute)
{
    static const option_spec options[] = {
        {"threads", "N", 0, OPTION_WHOLE, offsetof(bmx_compute, n_threads),
         "use at most N CPU threads (default: all)"},
        {"device", "NAME", 0, OPTION_TEXT, offsetof(bmx_compute, device),
         "one that 'bellmix devices' lists (default: cpu)"},
        {0},
    };
    bmx_compute_init(compute, sizeof *compute);
    compute->progress = stop_if_interrupted;
    return (option_group){"Where to run", options, compute};
}
