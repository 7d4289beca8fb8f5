// Streams is the part of a kubelet that serves `kubectl exec`, `cp` and `logs`, for the stand-in node.
//
//	streams SANDBOX_FOLDER
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/net/websocket"
)

// The ports are those of tests/node/channel.h.
const (
	ownAddress   = "10.0.0.1:10251"
	nodeQuestion = "http://127.0.0.1:10250/process"
	protocol     = "v5.channel.k8s.io"
)

// The first byte of each message names its stream.
const (
	standardInput byte = iota
	standardOutput
	standardError
	outcome
	endOfStream byte = 255
)

type stream struct {
	socket *websocket.Conn
	id     byte
}

func (s stream) Write(data []byte) (int, error) {
	return len(data), websocket.Message.Send(s.socket, append([]byte{s.id}, data...))
}

func containerOf(request *http.Request, separator string) string {
	names := []string{request.PathValue("namespace"), request.PathValue("pod"), request.PathValue("container")}
	return strings.Join(names, separator)
}

func firstProcess(container string) (string, error) {
	reply, err := http.Post(nodeQuestion, "text/plain", strings.NewReader(container))
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = errors.New(string(body))
	}
	return strings.TrimSpace(string(body)), err
}

func feed(socket *websocket.Conn, input io.WriteCloser) {
	defer input.Close()
	var message []byte
	for websocket.Message.Receive(socket, &message) == nil && len(message) > 0 && message[0] != endOfStream {
		if _, err := input.Write(message[1:]); err != nil {
			return
		}
	}
}

func runInContainer(socket *websocket.Conn) error {
	process, err := firstProcess(containerOf(socket.Request(), "/"))
	if err != nil {
		return err
	}
	variables, err := os.ReadFile(filepath.Join("/proc", process, "environ"))
	if err != nil {
		return err
	}
	query := socket.Request().URL.Query()
	enter := []string{"--mount", "--net", "--pid", "--uts", "--root", "--wd", "--target", process, "--"}
	command := exec.Command("nsenter", append(enter, query["command"]...)...)
	command.Env = strings.Split(strings.TrimSuffix(string(variables), "\x00"), "\x00")
	command.Stdout, command.Stderr = stream{socket, standardOutput}, stream{socket, standardError}
	if query.Get("input") == "1" {
		input, err := command.StdinPipe()
		if err != nil {
			return err
		}
		go feed(socket, input)
	}
	return command.Run()
}

// statusOf gives the Status object from which kubectl takes its own exit code.
func statusOf(err error) string {
	var exit *exec.ExitError
	switch {
	case err == nil:
		return `{"status": "Success"}`
	case errors.As(err, &exit):
		return fmt.Sprintf(`{"status": "Failure", "reason": "NonZeroExitCode",
			"details": {"causes": [{"reason": "ExitCode", "message": "%d"}]}}`, uint8(exit.ExitCode()))
	default:
		return fmt.Sprintf(`{"status": "Failure", "message": %q}`, err.Error())
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: streams SANDBOX_FOLDER; tests/sandbox/run starts it")
	}
	sandbox := os.Args[1]
	http.Handle("/exec/{namespace}/{pod}/{container}", websocket.Server{
		Handshake: func(config *websocket.Config, _ *http.Request) error {
			config.Protocol = []string{protocol}
			return nil
		},
		Handler: func(socket *websocket.Conn) {
			defer socket.Close()
			if _, err := io.WriteString(stream{socket, outcome}, statusOf(runInContainer(socket))); err != nil {
				log.Print(err)
			}
		},
	})
	http.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", func(reply http.ResponseWriter, request *http.Request) {
		http.ServeFile(reply, request, filepath.Join(sandbox, "logs", containerOf(request, "_")+".log"))
	})
	log.Fatal(http.ListenAndServeTLS(ownAddress, filepath.Join(sandbox, "api.crt"), filepath.Join(sandbox, "api.key"), nil))
}
