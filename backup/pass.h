/* The controller of Backups, Restores and BackupSchedules. */
#pragma once

#include "controller/pass.h"

extern const Controller task_controller;
