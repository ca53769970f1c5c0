#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[1024];

void bmx_set_error(const char *format, ...)
{
    const int saved = errno;
    char text[sizeof message] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, sizeof message);
    errno = saved;
}

const char *bmx_last_error(void)
{
    return message;
}

const char *bmx_version(void)
{
    return BMX_VERSION;
}
