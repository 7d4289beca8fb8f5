/* The controller of TidbClusters. docs/architecture.md gives the stages of its pass. */
#pragma once

#include "controller/pass.h"

extern const Controller cluster_controller;
