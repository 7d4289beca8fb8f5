/* Waves: stores of one zone that restart together, as tidegate.io/tikv-max-unavailable allows. */
#pragma once

#include "reconcile/safety/disruption.h"

/*
 * Chooses among `due` those that go with the lock's holder, and follows their leaders. True once the holder need not
 * wait for them: `others` then has their permits, if there are any.
 */
bool gather_wave(const Permit *holder, Members due, Permits *others);

void report_wave(ComponentPlan *w); /* how many go together, and why no more */
