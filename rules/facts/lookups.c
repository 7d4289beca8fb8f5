/* Ways into the objects and the facts that several kinds of rule share. */
#include "rules/checks.h"

Json object_spec(Subject subject, AnyObject object)
{
    size_t offset = subject_kinds[subject]->spec_offset;

    return offset ? *(const Json *)((const char *)object.any + offset) : (Json){0};
}

Faults object_faults(Subject subject, AnyObject object)
{
    size_t offset = subject_kinds[subject]->faults_offset;

    return object.any && offset ? *(const Faults *)((const char *)object.any + offset) : (Faults){0};
}

bool field_unreadable(const char *field, Faults faults)
{
    EACH (fault, faults) {
        const char *rest = text_after(field, fault->path);

        if (rest && (!*rest || *rest == '.' || *rest == '['))
            return true;
    }
    return false;
}

bool component_of(const Meta *meta, ComponentId *out)
{
    return text_equal(pairs_get(meta->labels, LABEL_NAME), APP_NAME) &&
           text_equal(pairs_get(meta->labels, LABEL_MANAGED_BY), APP_MANAGER) && component_named(meta->component, out);
}

/* Facts hold only objects that match CLUSTER_OBJECTS. */
static Objects of_component(Objects objects, ComponentId id)
{
    Objects found = {0};

    EACH (object, objects)
        if (text_equal(((const Meta *)*object)->component, components[id].name))
            PUSH(found, *object);
    return found;
}

const StatefulSet *facts_set(const Facts *facts, ComponentId id)
{
    EACH (set, facts->sets)
        if (text_equal(((const Meta *)*set)->component, components[id].name))
            return *set;
    return NULL;
}

Objects facts_pods(const Facts *facts, ComponentId id)
{
    return of_component(load_objects(facts->pods), id);
}

Sections cluster_sections(const TidbCluster *cluster)
{
    Sections sections = {0};
    ComponentId id;

    JSON_EACH (member, cluster->spec.source) {
        const char *key = json_text(member.key);
        int index = 0;

        /* Only a repeated key gets this far, which no API server sends. */
        if (sections.count > 2 * (size_t)MICROSERVICE_LIMIT)
            break;
        if (component_named(key, &id) || text_equal(key, "pump") || text_equal(key, "discovery"))
            PUSH(sections, (Section){text_format("spec.%s", key), key, member.value});
        if (!text_equal(key, "pdms"))
            continue;
        JSON_EACH (service, member.value)
            if (index < MICROSERVICE_LIMIT)
                PUSH(sections, (Section){text_format("spec.pdms[%d]", index++),
                                         json_text(json_get(service.value, "name")), service.value});
    }
    return sections;
}
