#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[1024];

void bmx_vset_error(const char *format, va_list arguments)
{
    const int saved = errno;
    char text[sizeof message] = "";
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(message, text, sizeof message);
    errno = saved;
}

void bmx_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bmx_vset_error(format, arguments);
    va_end(arguments);
}

const char *bmx_last_error(void)
{
    return message;
}

const char *bmx_version(void)
{
    return BMX_VERSION;
}
