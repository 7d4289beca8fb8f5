/* The rows of a flag table that fill a Policy, the same for every command that judges. */
#pragma once

#include "cli/terminal/flags.h"
#include "rules/policy.h"

/* `at` is the Policy's offset in the command's options. */
// clang-format off
#define POLICY_FLAGS(at) \
    {"rule-level", FLAG_TEXTS, (at) + offsetof(Policy, levels), "Sets a rule to deny, warn or off.", \
     .placeholder = "ID=LEVEL", .check = policy_level_problem}, \
    {"warn-only", FLAG_BOOL, (at) + offsetof(Policy, warn_only), \
     .help = "Warn instead of refusing, for every rule that --rule-level does not name."}
// clang-format on
