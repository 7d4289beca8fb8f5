package scenarios

// Running kubectl and other programs, and waiting.

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// For any one command or wait.
const patience = 12 * time.Minute

// run gives the standard output. The error holds the standard error.
func run(input string, words ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var complaint strings.Builder
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Stdin, command.Stderr, command.WaitDelay = strings.NewReader(input), &complaint, time.Second
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(words, " "), err, lastLines(complaint.String(), 10))
	}
	return strings.TrimSpace(string(output)), err
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s until %s", patience, what)
		}
	}
}

// A history is the lines that a `kubectl get --watch` has printed, without repeats.
type history struct {
	sync.Mutex
	lines []string
	times []time.Time
}

func watch(t *testing.T, arguments ...string) *history {
	seen := &history{}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	command := exec.CommandContext(ctx, "kubectl", append(arguments, "--watch")...)
	output, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start kubectl")
	}
	t.Cleanup(func() {
		stop()
		<-ended
	})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			seen.Lock()
			if len(seen.lines) == 0 || seen.lines[len(seen.lines)-1] != lines.Text() {
				seen.lines, seen.times = append(seen.lines, lines.Text()), append(seen.times, time.Now())
			}
			seen.Unlock()
		}
		if err := command.Wait(); ctx.Err() == nil {
			t.Errorf("the watch %v ended early: %v", arguments, err)
		}
	}()
	return seen
}

func (h *history) all() []string {
	h.Lock()
	defer h.Unlock()
	return slices.Clone(h.lines)
}

func (h *history) lastHas(text string) bool {
	lines := h.all()
	return len(lines) > 0 && strings.Contains(lines[len(lines)-1], text)
}

func (h *history) everHad(text string) bool {
	return strings.Contains(strings.Join(h.all(), "\n"), text)
}

func (h *history) String() string {
	h.Lock()
	defer h.Unlock()
	var text strings.Builder
	for i, line := range h.lines {
		fmt.Fprintln(&text, h.times[i].Format(time.TimeOnly), line)
	}
	return text.String()
}
