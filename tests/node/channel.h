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

/* Makes it stop the container's first process, until SIGCONT. */
#define RUNTIME_FREEZE_SIGNAL SIGUSR2

/* The node's port for faults and for the cloud's disks. */
enum { CONTROL_PORT = 10250 };

/* Where the API server sends `kubectl exec` and `logs`. Only the real tier serves it, with tests/real/streams. */
enum { STREAMS_PORT = 10251 };

/* What the stand-in `br` is given: its Pod as namespace/name, its image's tag, and where GCS and Azure keep files. */
#define BR_POD_VARIABLE "STAND_IN_POD"
#define BR_VERSION_VARIABLE "STAND_IN_VERSION"
#define BR_CLOUDS "/.clouds"

/* Tells a sanitizer's verdict from a program's own failure. */
enum { SANITIZER_EXIT_CODE = 86 };
