/* The subcommands. Each takes the arguments that follow its name, runs in an arena, and returns the exit code. */
#pragma once

#include "base/text.h"

enum { EXIT_USAGE = 2 }; /* beside EXIT_SUCCESS and EXIT_FAILURE */

int serve_command(Texts arguments);
int preflight_command(Texts arguments);
int release_command(Texts arguments);
