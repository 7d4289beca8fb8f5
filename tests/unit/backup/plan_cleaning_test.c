/* The finalizer's planner, played against objects in memory until it lets go. */
#include "api/protection.h"
#include "backup/cleaning.h"
#include "tests/support/reviews.h"

#define NOW "2025-03-02T00:00:00Z"
#define FAILED(message) "'status':{'conditions':[{'type':'Failed','status':'True','message':'" message "'}]}"
#define LOCAL "'s3':null,'local':{'prefix':'p','volume':{'name':'v'},'volumeMount':{'name':'v','mountPath':'/nfs'}}"

typedef struct World {
    Json backup, job;
    Objects others, restores;
    const char *pod;     /* the status of the Job's Pod */
    const char *ending;  /* the Job's condition, once it is let run */
    const char *missing; /* the end of a path that the API server does not find */
    const char *refusal; /* of a Job's creation */
    const char *going;   /* the end of the path of an object that is being deleted */
    const char *pull_secret;
    const char *denied; /* the end of a path that it refuses */
    bool no_image, lends, on_openshift;

    Millis elapsed;
    cJSON *created, *lent;
    Buf events;
} World;

/* Complete, with cleanPolicy Delete, and being deleted. */
static Json backup_with(const char *changes)
{
    return merged(
        json_literal("{'metadata':{'name':'bk','namespace':'db','uid':'1','creationTimestamp':'2025-03-01T12:00:00Z',"
                     "'deletionTimestamp':'" NOW "','finalizers':['other','" BACKUP_FINALIZER "']},"
                     "'spec':{'cleanPolicy':'Delete','serviceAccount':'keeper','br':{'cluster':'db'},"
                     "'s3':{'bucket':'b','prefix':'p','secretName':'s3'}},"
                     "'status':{'backupPath':'s3://b/p','timeCompleted':'2025-03-01T13:00:00Z',"
                     "'conditions':[{'type':'Complete','status':'True'}]}}"),
        "{%s}", changes);
}

static TaskView view_in(const World *world)
{
    Settings *settings = NEW(Settings);
    Millis now;

    *settings = (Settings)DEFAULT_SETTINGS;
    settings->own_image = world->no_image ? NULL : "registry.test/tidegate:1";
    settings->own_pull_secrets = text_split(world->pull_secret, ' ');
    settings->lend_pull_secrets = world->lends;
    settings->own_namespace = "home";
    assert_true(time_parse(NOW, &now));
    TaskView view = view_of(&backup_kind, kind_decode(&backup_kind, world->backup), settings, now + world->elapsed);
    view.backups = world->others;
    UNSHARE(view.backups);
    PUSH(view.backups, view.backup);
    view.restores = world->restores;
    if (world->job.at)
        PUSH(view.jobs, kind_decode(&job_kind, world->job));
    if (world->job.at && world->pod && !json_true(JSON_AT(world->job, "spec", "suspend")))
        PUSH(view.job_pods,
             kind_decode(&pod_kind, merged(JSON_AT(world->job, "spec", "template"),
                                           "{'metadata':{'name':'pod','labels':{'job-name':'clean-bk'}},'status':%s}",
                                           world->pod)));
    return view;
}

static void play_step(World *world, const Step *step, Millis now)
{
    if (step->target == &secret_kind) {
        assert_true(json_true(JSON_AT(world->job, "spec", "suspend")));
        world->lent = step->body;
        return;
    }
    assert_ptr_equal(step->target, &job_kind);
    assert_string_equal(step->name, "clean-bk");
    if (step->kind == STEP_CREATE) {
        world->created = step->body;
        world->job = merged(tree_json(step->body), "{'metadata':{'namespace':'db','uid':'j','creationTimestamp':'%s'}}",
                            time_format(now));
    } else if (step->kind == STEP_PATCH) {
        world->job =
            merged(tree_json(tree_merge(tree_from(world->job), step->body)),
                   "{'status':{'conditions':[{'type':'%s','status':'True'}]}}", text_or(world->ending, "Complete"));
    } else {
        world->job = (Json){0};
    }
}

static bool is_about(const HttpCall *call, const char *end)
{
    return end && text_ends_with(call->url, end);
}

static void answer(const World *world, HttpCall *call)
{
    call->status = is_about(call, world->missing) ? 404 : is_about(call, world->denied) ? 403 : 200;
    call->reply = json_source(
        json_literal("%s", is_about(call, world->going)           ? "{'metadata':{'deletionTimestamp':'" NOW "'}}"
                           : is_about(call, "/home/secrets/ours") ? "{'type':'registry','data':{'login':'eA=='}}"
                                                                  : "{}"));
    if (world->on_openshift && is_about(call, "/namespaces/db"))
        call->reply = "{\"metadata\":{\"annotations\":{\"openshift.io/sa.scc.uid-range\":\"1000680000/10000\"}}}";
    call->reply_size = strlen(call->reply);
}

/* One pass. Time goes by when it changes nothing. */
static void pass(World *world)
{
    TaskView view = view_in(world);
    TaskPlan *plan;

    while ((plan = plan_task(&view))->questions.count > 0) {
        EACH (question, plan->questions)
            answer(world, *PUSH(view.answers, *question));
    }
    if (world->refusal && plan->steps.count > 0)
        plan = plan_setback(&view, world->refusal);
    EACH (step, plan->steps)
        play_step(world, step, view.now);
    EACH (notice, plan->notices)
        buf_format(&world->events, "%s %s: %s\n", notice->warning ? "Warning" : "Normal", notice->reason,
                   notice->message);
    cJSON *patch = task_patch(plan);
    if (patch)
        world->backup = tree_json(tree_merge(tree_from(world->backup), patch));
    else if (plan->steps.count == 0)
        world->elapsed += 20 * MINUTE;
}

static const char *finalizers_of(const World *world)
{
    return texts_join(((const Backup *)kind_decode(&backup_kind, world->backup))->finalizers, " ");
}

/* Gives the Events. Whatever happens, the finalizer and the Job must go. */
static const char *played(World *world)
{
    for (int passes = 0; !text_equal(finalizers_of(world), "other"); passes++) {
        assert_true(passes < 100);
        pass(world);
    }
    assert_null(world->job.at);
    return buf_text(&world->events);
}

static void assert_kept(World world, const char *why)
{
    const char *events = played(&world);

    assert_contains(events, "Warning DataKept: ");
    assert_contains(events, why);
    assert_contains(json_source(JSON_AT(world.backup, "status", "conditions")), why);
    assert_lacks(events, "is deleted");
}

/* For as long as it takes a Job to time out, and one more to be tried. */
static const char *stayed(World *world)
{
    for (int passes = 0; passes < 60; passes++)
        pass(world);
    assert_contains(finalizers_of(world), BACKUP_FINALIZER);
    assert_contains(json_source(JSON_AT(world->backup, "status")), "NotErased");
    assert_lacks(buf_text(&world->events), "is deleted");
    return buf_text(&world->events);
}

/* And each way out is open. */
static void assert_stays(World world, const char *why)
{
    assert_contains(stayed(&world), why);
    World ways[] = {world, world, world};

    ways[0].going = "/namespaces/db";
    ways[1].going = "/backups.pingcap.com";
    ways[2].backup = merged(world.backup, "{'spec':{'cleanPolicy':'Retain'}}");
    for (size_t i = 0; i < COUNT(ways); i++) {
        ways[i].events = (Buf){0};
        assert_kept(ways[i], "is kept");
    }
}

static Json container_for(const char *changes)
{
    World world = {backup_with(changes)};

    assert_contains(played(&world), "is deleted");
    assert_string_equal(tree_text(TREE_AT(world.created, "spec", "template", "spec", "serviceAccountName")), "keeper");
    return tree_json(TREE_AT(world.created, "spec", "template", "spec", "containers")->child);
}

static void the_job_is_told_the_place_and_the_backups_lifetime(void **state)
{
    Json s3 = container_for("'spec':{'s3':{'endpoint':'http://s.test','forcePathStyle':false}}");
    Json local = container_for("'spec':{'cleanPolicy':'OnFailure'," LOCAL "},'status':{'backupPath':'local:///nfs/p',"
                               "'conditions':[{'type':'Failed','status':'True'}]}");
    Json as_user = container_for("'spec':{" LOCAL
                                 ",'podSecurityContext':{'runAsUser':7}},'status':{'backupPath':'local:///nfs/p/'}");

    assert_json(json_get(s3, "args"), "['backup','clean','--since=2025-03-01T11:45:00Z','--until=2025-03-01T13:15:01Z',"
                                      "'--endpoint=http://s.test','--virtual-hosts','--','s3://b/p']");
    assert_json(json_get(local, "args"), "['backup','clean','--since=2025-03-01T12:00:00Z',"
                                         "'--until=2025-03-01T13:00:01Z','--volume=/nfs','--','p']");
    assert_json(json_get(s3, "image"), "'registry.test/tidegate:1'");
    assert_json(json_get(s3, "securityContext"),
                "{'runAsNonRoot':true,'allowPrivilegeEscalation':false,'capabilities':{'drop':['ALL']},"
                "'readOnlyRootFilesystem':true,'seccompProfile':{'type':'RuntimeDefault'}}");
    assert_json(json_get(local, "securityContext"),
                "{'runAsUser':0,'allowPrivilegeEscalation':false,'readOnlyRootFilesystem':true}");
    assert_null(JSON_AT(as_user, "securityContext", "runAsUser").at);
}

static void on_openshift_a_volume_is_cleaned_as_the_user_that_it_assigns(void **state)
{
    static const Pair cases[] = {
        {"null", "{'runAsNonRoot':true,'allowPrivilegeEscalation':false,'capabilities':{'drop':['ALL']},"
                 "'readOnlyRootFilesystem':true,'seccompProfile':{'type':'RuntimeDefault'}}"},
        {"{'runAsUser':0}", "{'allowPrivilegeEscalation':false,'readOnlyRootFilesystem':true}"},
    };

    for (const Pair *one = cases; one < cases + COUNT(cases); one++) {
        World world = {backup_with(text_format("'spec':{" LOCAL ",'podSecurityContext':%s},"
                                               "'status':{'backupPath':'local:///nfs/p'}",
                                               one->key)),
                       .on_openshift = true};

        assert_contains(played(&world), "is deleted");
        const cJSON *container = TREE_AT(world.created, "spec", "template", "spec", "containers")->child;
        assert_json(tree_json(TREE_AT(container, "securityContext")), one->value);
    }
}

static void no_job_runs_where_the_data_is_to_stay_or_is_not_its_own(void **state)
{
    static const Pair cases[] = {
        {"'spec':{'cleanPolicy':'Retain'}", "Normal DataRetained"},
        {"'spec':{'cleanPolicy':'OnFailure'}", "Normal DataRetained"},
        {"'status':null", "Normal NothingWritten"},
        {"'status':null,'metadata':{'annotations':{'" ANNOTATION_RUN "':'0'}}", "does not show that it wrote there"},
        {"'metadata':{'annotations':{'" ANNOTATION_PROTECTION "':'true'}}", "is kept: it has the annotation"},
        {FAILED("backup meta file exists in s3://b/p"), "the place was taken"},
    };

    for (const Pair *one = cases; one < cases + COUNT(cases); one++) {
        World world = {backup_with(one->key)};

        assert_contains(played(&world), one->value);
        assert_null(world.created);
    }
}

static void what_no_job_can_erase_is_not_forgotten(void **state)
{
    static const Pair cases[] = {
        {"'spec':{'backupMode':'volume-snapshot'}", "deletes no EBS snapshot"},
        {"'spec':{'br':null}", "only what br wrote"},
        {"'spec':{'br':{'options':['--storage=s3://b/q']}}", "name another storage"},
        {"'spec':{'s3':{'prefix':'p/../'}}", "would empty the whole bucket"},
        {"'spec':{'s3':{'prefix':'q'}}", "now names another place"},
        {"'status':{'backupPath':'s3://b/p1'}", "now names another place"},
    };

    for (const Pair *one = cases; one < cases + COUNT(cases); one++)
        assert_stays((World){backup_with(one->key)}, one->value);
}

static const char *beside(const char *other)
{
    World world = {backup_with("")};
    Json named = merged(backup_with("'metadata':{'name':'other','uid':'2'}"), "{%s}", other);

    PUSH(world.others, kind_decode(&backup_kind, named));
    return played(&world);
}

static void a_place_that_holds_another_backup_is_kept(void **state)
{
    assert_contains(beside(""), "the Backup other has the same place");
    assert_contains(beside("'status':null"), "the Backup other has the same place");
    assert_contains(beside("'metadata':{'namespace':'x'},'spec':{'s3':{'bucket':'b/p','prefix':'q'}}"),
                    "a Backup in another namespace has the same place, or one inside it");
    assert_contains(beside("'spec':{'s3':{'prefix':'p1'}}"), "is deleted");
    assert_contains(beside(FAILED("backup lock file exists in s3://b/p")), "is deleted");
}

static void after_a_failure_the_backup_stays(void **state)
{
    Json backup = backup_with("");

    assert_stays((World){backup, .no_image = true}, "--own-image");
    assert_stays((World){backup, .missing = "secrets/s3"}, "the Secret s3 does not exist");
    assert_stays((World){backup, .missing = "serviceaccounts/keeper"}, "the ServiceAccount keeper does not exist");
    assert_kept((World){backup, .refusal = "in namespace db because it is being terminated"},
                "its namespace is being deleted");
    assert_stays((World){backup, .refusal = "exceeded quota"}, "exceeded quota");
    assert_stays((World){backup, .ending = "None"}, "has no Pod");
    assert_stays(
        (World){backup, .ending = "None",
                .pod = "{'containerStatuses':[{'name':'clean','state':{'waiting':{'message':'no such image'}}}]}"},
        "no such image");
    assert_stays((World){backup, .ending = "None",
                         .pod = "{'containerStatuses':[{'name':'clean','state':{'running':{'startedAt':'" NOW "'}}}]}"},
                 "did not end within 6h");
    assert_stays(
        (World){
            backup, .ending = "Failed",
            .pod =
                "{'containerStatuses':[{'name':'clean','state':{'terminated':{'exitCode':1,'message':'denies access'}}}]}"},
        "denies access");
}

static void a_cleaning_that_failed_is_tried_again(void **state)
{
    World world = {backup_with(""), .ending = "Failed"};

    stayed(&world);
    world.ending = NULL;
    assert_contains(played(&world), "is deleted");
}

static void tidegates_pull_secrets_come_after_the_specs(void **state)
{
    World world = {backup_with("'spec':{'imagePullSecrets':[{'name':'theirs'}]}"), .pull_secret = "ours"};

    played(&world);
    assert_json(tree_json(TREE_AT(world.created, "spec", "template", "spec", "imagePullSecrets")),
                "[{'name':'theirs'},{'name':'ours'}]");
}

static void a_lent_pull_secret_is_there_before_the_job_runs_and_goes_with_it(void **state)
{
    World world = {backup_with(""), .pull_secret = "ours", .lends = true, .missing = "/db/secrets/clean-bk-pull-0"};

    played(&world);
    assert_json(tree_json(TREE_AT(world.created, "spec", "template", "spec", "imagePullSecrets")),
                "[{'name':'clean-bk-pull-0'}]");
    assert_non_null(world.lent);
    assert_json(
        tree_json(world.lent),
        "{'apiVersion':'v1','kind':'Secret','type':'registry','data':{'login':'eA=='},'metadata':{'name':'clean-bk-pull-0',"
        "'ownerReferences':[{'apiVersion':'batch/v1','kind':'Job','name':'clean-bk','uid':'j','controller':true}]}}");
}

static void a_schedule_that_cannot_be_read_is_not_taken_for_deleted(void **state)
{
    World world = {backup_with("'metadata':{'ownerReferences':[{'kind':'BackupSchedule','name':'nightly','uid':'s'}]}"),
                   .denied = "/nightly"};

    assert_contains(stayed(&world), "cannot read the BackupSchedule nightly");
    assert_null(world.created);
}

static void a_crd_that_cannot_be_read_may_be_going(void **state)
{
    World world = {backup_with(""), .denied = "/backups.pingcap.com"};

    assert_contains(stayed(&world), "cleaning waits to see its CRD");
    assert_null(world.created);
    world.denied = NULL;
    assert_contains(played(&world), "is deleted");
}

static void a_switch_to_retain_ends_a_cleaning(void **state)
{
    World world = {backup_with(""), .ending = "None"};

    for (int i = 0; i < 3; i++)
        pass(&world);
    assert_non_null(world.job.at);
    world.backup = merged(world.backup, "{'spec':{'cleanPolicy':'Retain'}}");
    assert_kept(world, "its cleanPolicy was changed");
}

static void cleaning_waits_for_a_restore(void **state)
{
    World world = {backup_with("")};

    PUSH(world.restores, kind_decode(&restore_kind, json_literal("{'metadata':{'name':'rt','namespace':'db'},"
                                                                 "'spec':{'s3':{'bucket':'b','prefix':'p'}}}")));
    for (int i = 0; i < 5; i++)
        pass(&world);
    assert_null(world.created);
    assert_contains(stayed(&world), "the Restore rt still needs it");
    world.restores.count = 0;
    world.events = (Buf){0};
    assert_contains(played(&world), "is deleted");
}

static const char *while_restoring(const char *backup, const char *spec)
{
    World world = {backup_with(backup)};

    PUSH(world.restores,
         kind_decode(&restore_kind, json_literal("{'metadata':{'name':'rt','namespace':'db'},'spec':{%s}}", spec)));
    for (int passes = 0; passes < 30 && !text_equal(finalizers_of(&world), "other"); passes++)
        pass(&world);
    return buf_text(&world.events);
}

static void a_restore_counts_however_it_names_the_server(void **state)
{
    static const char minio[] = "'spec':{'s3':{'endpoint':'http://minio:9000'}}";
    static const Pair readers[] = {
        {minio, "'s3':{'endpoint':'http://minio.db.svc:9000','bucket':'b','prefix':'p'}"},
        {minio, "'s3':{'endpoint':'http://minio:9000','bucket':'b','prefix':'log'},"
                "'pitrFullBackupStorageProvider':{'s3':{'bucket':'b','prefix':'p'}}"},
        {minio, "'s3':{'bucket':'b','prefix':'q'},'br':{'options':['--storage=s3://b/p']}"},
        {"'spec':{" LOCAL "},'status':{'backupPath':'local:///nfs/p'}",
         "'local':{'prefix':'p','volume':{'nfs':{'readOnly':true}},'volumeMount':{'mountPath':'/from'}}"},
        {"'spec':{" LOCAL "},'status':{'backupPath':'local:///nfs/p'}",
         "'local':{'volume':{'nfs':{}},'volumeMount':{'mountPath':'/from','subPath':'p'}}"},
        {"'spec':{" LOCAL "},'status':{'backupPath':'local:///nfs/p'}",
         "'local':{'prefix':'p','volume':{'nfs':{'path':'/export'}},'volumeMount':{'mountPath':'/from'}}"},
    };

    for (const Pair *one = readers; one < readers + COUNT(readers); one++)
        assert_contains(while_restoring(one->key, one->value), "the Restore rt still needs it");
    assert_contains(while_restoring(minio, "'s3':{'bucket':'b','prefix':'p1'}"), "is deleted");
    assert_contains(while_restoring(minio, "'s3':{'bucket':'c','prefix':'p'}"), "is deleted");
}

static void the_job_of_an_earlier_backup_of_that_name_is_replaced(void **state)
{
    World earlier = {backup_with("'metadata':{'uid':'0'}")};

    pass(&earlier);
    World world = {backup_with(""), earlier.job};
    assert_contains(played(&world), "is deleted");
    assert_non_null(world.created);
}

static void the_finalizer_follows_the_policy(void **state)
{
    static const Pair cases[] = {
        {"{'spec':{'cleanPolicy':'Retain'}}", "other"},
        {"{'spec':{'cleanPolicy':'OnFailure'},'metadata':{'finalizers':null}}", BACKUP_FINALIZER},
        {"{'spec':{'cleanPolicy':null,'backupMode':'log'},'metadata':{'finalizers':null}}", BACKUP_FINALIZER},
    };

    for (const Pair *one = cases; one < cases + COUNT(cases); one++) {
        World world = {merged(backup_with("'metadata':{'deletionTimestamp':null}"), "%s", one->key)};

        pass(&world);
        assert_string_equal(finalizers_of(&world), one->value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_job_is_told_the_place_and_the_backups_lifetime),
        TEST(on_openshift_a_volume_is_cleaned_as_the_user_that_it_assigns),
        TEST(no_job_runs_where_the_data_is_to_stay_or_is_not_its_own),
        TEST(a_place_that_holds_another_backup_is_kept),
        TEST(after_a_failure_the_backup_stays),
        TEST(what_no_job_can_erase_is_not_forgotten),
        TEST(a_cleaning_that_failed_is_tried_again),
        TEST(tidegates_pull_secrets_come_after_the_specs),
        TEST(a_crd_that_cannot_be_read_may_be_going),
        TEST(a_switch_to_retain_ends_a_cleaning),
        TEST(cleaning_waits_for_a_restore),
        TEST(a_restore_counts_however_it_names_the_server),
        TEST(the_job_of_an_earlier_backup_of_that_name_is_replaced),
        TEST(the_finalizer_follows_the_policy),
        TEST(a_lent_pull_secret_is_there_before_the_job_runs_and_goes_with_it),
        TEST(a_schedule_that_cannot_be_read_is_not_taken_for_deleted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
