#include "reconcile/config/edit.h"

#include "reconcile/config/missed.h"
#include "reconcile/config/online.h"
#include "reconcile/observe/live_config.h"
#include "reconcile/steps/steps.h"

static bool has_fault(ConfigFaults faults, const ConfigFault *fault)
{
    EACH (other, faults)
        if (text_equal(other->key, fault->key) && text_equal(other->problem, fault->problem))
            return true;
    return false;
}

static const ConfigFault *new_fault(Config before, const Config *after)
{
    ConfigFaults (*const sorts[])(const Config *) = {bad_values, contradictions, beyond_limits};

    before.release = after->release;
    for (size_t i = 0; i < COUNT(sorts) && has_key_table(after->id); i++) {
        ConfigFaults found = sorts[i](after), stored = sorts[i](&before);

        EACH (fault, found)
            if (!fault->doubt && !has_fault(stored, fault))
                return fault;
    }
    return NULL;
}

ConfigEdit config_edit(const ComponentPlan *w, const Rendering *before, const Rendering *after)
{
    ConfigEdit edit = {0};

    edit.known =
        rendered_config(w->spec, w->id, before, &edit.before) && rendered_config(w->spec, w->id, after, &edit.after);
    if (!edit.known)
        return edit;
    edit.before.has_run = edit.after.has_run = w->s->has_had_stores;
    edit.changes = config_changes(&edit.before, &edit.after);
    edit.fault = new_fault(edit.before, &edit.after);
    /* Nobody has just asked for what such a file lacks, and people may have set other values by hand since. */
    EACH (change, edit.changes)
        if (w->ledger->file_behind && change->timing == ONLINE)
            change->timing = w->id == PD ? AT_FIRST_START : AT_RESTART;
    return edit;
}

void record_config_edit(ComponentPlan *w, const Rendering *before, bool restarts)
{
    const Rendering *current = &w->ledger->current;

    if (before->config && !text_equal(before->config, current->config)) {
        ConfigEdit edit = config_edit(w, before, current);

        w->ledger->config_since = w->s->now;
        record_online_keys(w, &edit);
        if (text_equal(before->config_map, current->config_map))
            record_missed_keys(w, &edit);
        if (!restarts || edit.changes.count > 0)
            note(w, "ConfigUpdated", "%s's config is updated%s", w->title,
                 edit.changes.count > 0 ? text_format(" (%s)", marked_keys(w->id, edit.changes, restarts)) : "");
    }
    w->ledger->file_behind = false;
}
