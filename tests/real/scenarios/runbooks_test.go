package scenarios

// The procedures of docs/disasters.md. Their commands are read from that page and run as they stand.

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

type runbook struct {
	c      *cluster
	steps  []string // the commands of each
	folder string   // where they are typed; it holds pd-recover
}

func (c *cluster) openRunbook(heading string, steps int) runbook {
	c.t.Helper()
	page, err := os.ReadFile(inProject("docs/disasters.md"))
	program, _ := filepath.EvalSymlinks(*pdRecover)
	book := runbook{c: c, folder: c.t.TempDir()}
	if err == nil {
		_, err = run("", "cp", program, filepath.Join(book.folder, "pd-recover"))
	}
	if err != nil {
		c.t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "### "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, step := range regexp.MustCompile(`(?m)^\d\. `).Split(section, -1)[1:] {
		book.steps = append(book.steps, strings.Join(regexp.MustCompile(`(?m)^ {7}.*\n`).FindAllString(step, -1), ""))
	}
	if len(book.steps) != steps {
		c.t.Fatalf("%q has %d steps, and this scenario knows %d", heading, len(book.steps), steps)
	}
	return book
}

// try runs one step in a shell that remembers $id, with the scenario's namespace as the current one.
func (b runbook) try(number int) error {
	const setting = `set -e; cd "$1"; namespace=$2; kubectl() { command kubectl -n "$namespace" "$@"; }
		id=$(cat id 2>/dev/null || true); alloc_id=100000000
`
	_, err := run("", "bash", "-c", setting+b.steps[number-1]+`echo "$id" >id`, "step", b.folder, b.c.namespace)
	return err
}

func (b runbook) follow(number int) {
	b.c.t.Helper()
	if err := b.try(number); err != nil {
		b.c.t.Fatalf("step %d: %v", number, err)
	}
}

// recovered checks that the database is back on its old stores, and starts its client again, as tidegate does TiDB.
func (c *cluster) recovered(l *load, id string, claims []string) {
	c.t.Helper()
	c.settle()
	l.stop()
	l.start()
	expect(c.t, "the cluster ID", c.field("tc/db", "{.status.clusterID}"), id)
	expect(c.t, "the number of PDs", len(c.members()), 3)
	expect(c.t, "the number of stores that are up", c.countStores("Up"), 3)
	expect(c.t, "the stores' claims", strings.Join(c.storeClaims(), " "), strings.Join(claims, " "))
}

func (c *cluster) storeClaims() []string {
	return strings.Fields(c.kubectl("get", "pvc", "-l", c.selector("tikv"), "-o", "jsonpath={.items[*].metadata.uid}"))
}

func TestOneDiskSurvives(t *testing.T) {
	c := newCluster(t, "db")
	book := c.openRunbook("One member's disk survives", 4)
	c.create()
	c.play(mishap, func(l *load) {
		id, claims := c.field("tc/db", "{.status.clusterID}"), c.storeClaims()
		c.wipe("pd", "db-pd-1", "db-pd-2")
		c.awaitSaying("PD does not answer")

		book.follow(1)
		c.inPod("db-pd-0", "! grep -q -e -server /proc/1/comm")
		byHand := make(chan error, 1)
		go func() { byHand <- book.try(2) }()
		c.awaitSaying("PD's only member is in debug mode")
		book.follow(3)
		book.follow(4)
		<-byHand // it ends with its Pod
		c.recovered(l, id, claims)
	})
}

func TestNoDiskSurvives(t *testing.T) {
	c := newCluster(t, "db")
	book := c.openRunbook("No disk survives", 5)
	c.create()
	c.play(mishap, func(l *load) {
		id, claims := c.field("tc/db", "{.status.clusterID}"), c.storeClaims()
		c.wipe("pd", "db-pd-0", "db-pd-1", "db-pd-2")
		c.awaitSaying("PDUnavailable")

		book.follow(1)
		book.follow(2)
		book.follow(3)
		c.awaitSaying("but the data belongs to")
		book.follow(4)
		await(t, "status.pd.synced is true", func() bool { return c.field("tc/db", "{.status.pd.synced}") == "true" })
		book.follow(5)
		c.recovered(l, id, claims)
	})
}
