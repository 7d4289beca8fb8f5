/* spec.br.options, as br reads them: --name=VALUE or --name VALUE, and also -xVALUE for a short flag. Pure. */
#pragma once

#include "base/text.h"

/* Every value of a flag that takes one, in order. `short_name` may be NULL. */
Texts option_values(Texts options, const char *name, const char *short_name);

/* The last counts. */
const char *option_value(Texts options, const char *name, const char *short_name, const char *otherwise);

/* Those that say where a backup is and how to open it, with their values. The Job's script picks the same. */
Texts storage_options(Texts options);
