/* What the node agrees on with the programs it starts. */
#pragma once

#include <signal.h>

#include "base/macros.h"

/*
 * Every container inherits a packet socket to the node. A stand-in server sends one JSON object on it, with what its
 * command line and config file said, and runs until the node answers {"code", "reason"} or SIGTERM comes.
 */
enum { CHANNEL_FD = 100 };
#define CHANNEL_MESSAGE_LIMIT (128 * KIB)

/* Makes the runtime kill its container, and exit once all of it is gone. */
#define RUNTIME_KILL_SIGNAL SIGUSR1

/* Tells a sanitizer's verdict from a program's own failure. */
enum { SANITIZER_EXIT_CODE = 86 };
