#include "system/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int caught;

static void remember(int number)
{
    caught = number;
}

void catch_signals(void)
{
    /* Without SA_RESTART, a read that waits on a pipe gives up. */
    const struct sigaction action = {.sa_handler = remember, .sa_flags = (int)SA_RESETHAND};
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* nohup */
            sigaction(numbers[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void report_lost_page(int number)
{
    static const char text[] = "bellmix: error: a data file was cut short, or its disk failed\n";
    (void)number;
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    _exit(EXIT_FAILURE);
}

void catch_lost_pages(void)
{
    signal(SIGBUS, report_lost_page);
}

bool interrupted(void)
{
    return caught != 0;
}

void exit_if_interrupted(void)
{
    if (!interrupted())
        return;
    fputs("bellmix: interrupted\n", stderr);
    raise(caught);
}
