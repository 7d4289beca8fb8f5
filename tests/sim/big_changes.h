/* The edits that replace volumes, set the pace of rollouts or change TLS. edits.c has them in its tables. */
#pragma once

#include "tests/sim/happening.h"

typedef bool Beginning(World *world, Action *action);
typedef void Ending(World *world, Action *action);

Beginning replace_volumes, change_class_for_a_time, change_attributes, ask_for_too_much, ask_for_too_little;
Ending take_volumes_back, ask_for_a_little_more;

Beginning close_window, set_canary_period, roll_in_waves;
Beginning cut_rollout, roll_out_to_a_bad_canary;
Ending judge_cut_rollout, follow_bad_canary;

Beginning switch_tls, switch_tls_without_leave;
Ending supply_certificates, take_tls_back;
