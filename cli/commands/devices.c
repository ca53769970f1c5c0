#include "bellmix/compute.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "support/message.h"

static bool run(const command *self, int argc, char **argv)
{
    parse_arguments(self, (option_group[]){{0}}, argc, argv);
    put_text("device");
    put_text("available");
    put_text("description");
    end_row();
    for (size_t i = 0, count = bmx_device_count(); i < count; i++) {
        bmx_device device = {.size = sizeof device};
        if (!succeeded(bmx_device_info(i, &device), NULL))
            return false;
        put_text(device.name);
        put_text(device.available ? "yes" : "no");
        put_text(device.description);
        end_row();
    }
    return true;
}

const command devices_command = {
    .name = "devices",
    .summary = "list where work can run",
    .operands = "",
    .description = "Lists the names that --device takes, and says why any is not available.\n"
                   "BELLMIX_ISA=scalar|avx2|avx512|neon caps the CPU's instruction set.\n",
    .examples = "  bellmix devices\n",
    .run = run,
};
