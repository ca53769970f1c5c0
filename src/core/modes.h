/* The processor's floating-point modes: rounding, flushing to zero, and traps. */
#ifndef BMX_MODES_H
#define BMX_MODES_H

#include <fenv.h>

#ifdef FE_DFL_MODE /* C23's, which leave the flags alone and so take far less time */
typedef femode_t bmx_modes;
#define bmx_get_modes fegetmode
#define bmx_set_modes fesetmode
#else
typedef fenv_t bmx_modes;
#define bmx_get_modes fegetenv
#define bmx_set_modes fesetenv
#define FE_DFL_MODE FE_DFL_ENV
#endif

static inline bmx_modes bmx_enter_default_modes(void)
{
    bmx_modes theirs;
    bmx_get_modes(&theirs);
    bmx_set_modes(FE_DFL_MODE);
    return theirs;
}

/* Every public call that computes starts with this. The default modes then hold until it returns,
 * when the caller's come back. Threads that it starts inherit the defaults. */
#define BMX_DEFAULT_MODES                                                                          \
    __attribute__((cleanup(bmx_set_modes), unused)) const bmx_modes callers_modes =                \
        bmx_enter_default_modes()

#endif
