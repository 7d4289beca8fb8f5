// Package scenarios takes real PD and TiKV through tidegate's operations, under a client that writes throughout.
// It uses only kubectl and the servers' own APIs, so it runs wherever the cluster's names resolve.
// docs/real-servers.md says how.
package scenarios

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	project       = flag.String("project", "", "tidegate's source, for its manifests and runbooks")
	clientProgram = flag.String("client", "", "the program built from tests/real/client")
	pdRecover     = flag.String("pd-recover", "", "that program")
	release       = flag.String("release", "", "of PD and TiKV, such as v8.5.1")
	olderRelease  = flag.String("older-release", "", "the one that upgrades start from")
	image         = flag.String("image", "", "tidegate's, if not the manifest's")
	tidegate      = flag.String("tidegate", "", "that program")
	programs      = flag.String("programs", "", "the folder of pd-server and tikv-server, to have them check configs")
	everyConfig   = flag.Bool("every-config", false, "TestConfigCheck tries every variation of each key, not one")
	creations     = flag.Int("creations", 20, "how many clusters TestCreation makes")
)

// tidegate's default of --pd-settle-period.
const settlePeriod = 2 * time.Minute

type result struct {
	runs, failedRuns, acknowledged, lost, failed int
	stall, duration                              time.Duration
}

var results = struct {
	sync.Mutex
	byScenario map[string]result
}{byScenario: map[string]result{}}

// record adds one run to its scenario's row. Counts add up, and times are the longest.
func record(t *testing.T, run result) {
	results.Lock()
	defer results.Unlock()
	name, _, _ := strings.Cut(strings.TrimPrefix(t.Name(), "Test"), "/")
	sum := results.byScenario[name]
	if t.Failed() {
		sum.failedRuns++
	}
	results.byScenario[name] = result{sum.runs + 1, sum.failedRuns, sum.acknowledged + run.acknowledged,
		sum.lost + run.lost, sum.failed + run.failed, max(sum.stall, run.stall), max(sum.duration, run.duration)}
}

func printResults() {
	var rows []string
	for name, r := range results.byScenario {
		rows = append(rows, fmt.Sprintf("%s\t%d of %d\t%d\t%d\t%d\t%.1f s\t%.0f s\n", name, r.runs-r.failedRuns, r.runs,
			r.acknowledged, r.lost, r.failed, r.stall.Seconds(), r.duration.Seconds()))
	}
	slices.Sort(rows)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nScenario\tPassed\tAcknowledged\tLost\tFailed\tLongest stall\tDuration\n", strings.Join(rows, ""))
	table.Flush()
}

// install differs from the shipped manifest in failing over sooner, and in a grace period of zero, so that deleting
// one of tidegate's Pods kills it.
func install() error {
	patch := `[{"op": "add", "path": "/spec/template/spec/terminationGracePeriodSeconds", "value": 0}`
	const container = "/spec/template/spec/containers/0"
	arguments := []string{"--pd-failover-period=90s", "--tikv-failover-period=20s"}
	if *image != "" {
		patch += fmt.Sprintf(`, {"op": "add", "path": "%s/image", "value": %q}`, container, *image)
		arguments = append(arguments, "--own-image="+*image)
	}
	for _, argument := range arguments {
		patch += fmt.Sprintf(`, {"op": "add", "path": "%s/args/-", "value": %q}`, container, argument)
	}
	for _, command := range [][]string{
		{"kubectl", "apply", "-f", inProject("manifests/crds.yaml"), "-f", inProject("manifests/operator.yaml")},
		{"kubectl", "-n", "tidegate", "patch", "deployment/tidegate", "--type=json", "-p", patch + "]"},
		{"kubectl", "-n", "tidegate", "rollout", "status", "deployment/tidegate", "--timeout=5m"},
		{inProject("tests/sandbox/await-tidegate")},
	} {
		if _, err := run("", command...); err != nil {
			return err
		}
	}
	return nil
}

func inProject(path string) string {
	return filepath.Join(*project, path)
}

func TestMain(m *testing.M) {
	flag.Parse()
	if *project == "" || *clientProgram == "" || *pdRecover == "" || *release == "" {
		log.Fatal("-project, -client, -pd-recover and -release are needed. ./dev test --real FOLDER gives them")
	}
	if err := install(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	printResults()
}
