/* Every parser that tidegate wrote, with what must hold of any input. libFuzzer and the property test share them. */
#pragma once

#include "kube/objects.h"
#include "tests/model/dice.h"
#include "tests/support/test.h"

/* `text` is terminated, and may hold NUL. It fails by cmocka's assertions. */
typedef void Property(const char *text, size_t size);

typedef struct Target {
    const char *name;
    Property *holds;
    int rounds;                       /* of the property test */
    const char *seeds[12];            /* where one starts with { or [, ' stands for " */
    const char *files;                /* a glob of more, from the root */
    void (*make_seeds)(Texts *seeds); /* and yet more */
} Target;

extern const Target targets[];
extern const size_t target_count;

Texts target_seeds(const Target *target);

/* Runs the property in an arena of its own. */
void target_try(const Target *target, const void *bytes, size_t size);

/* One small change, with parts from a seed. JSON mostly stays JSON, so that the change gets past the scanner. */
Buf mutated(Dice *dice, Buf input, Texts seeds);

/* formats.c */
Property json_holds, yaml_holds, toml_holds, text_holds, names_hold, quantity_holds, selector_holds, time_holds,
    version_holds, cron_holds, window_holds, xml_holds;

/* A copy with no terminator, so that ASan sees a read past the end. */
const char *unterminated(const char *text, size_t size);
bool is_utf8_text(const char *text);

/* documents.c */
Property objects_hold, watch_holds, review_holds, annotations_hold, ledger_holds, backupmeta_holds, storage_holds,
    replies_hold, manifests_hold, kubeconfig_holds, flags_hold;

/* reports.c */
Property job_report_holds, token_reply_holds, plugin_output_holds, cgroup_holds, lines_hold, errors_hold, secret_holds,
    address_holds, volume_ids_hold, outline_holds;

extern const Kind *const decoded_kinds[]; /* ends with NULL */
