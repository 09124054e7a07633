// Drives the Go SDK as its quick start does, adding no retry, timeout or recovery.
// It speaks the line protocol of docs/reference/custom-clients.md. A panic ends it, with its trace on stderr.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type operation struct {
	ID                             *int
	Op, URL, Kind, Tool, URI, Name string
	CAFile                         string `json:"ca_file"`
	Command, Ops, Features         []string
	Env                            map[string]string
	OAuth                          *signInSettings
	Arguments                      json.RawMessage
	Each                           []json.RawMessage
	Count                          int
	After                          float64
	Answer                         *mcp.ElicitResult
}

type signInSettings struct {
	RedirectURI       string `json:"redirect_uri"`
	ClientID          string `json:"client_id"`
	ClientSecret      string `json:"client_secret"`
	ClientMetadataURL string `json:"client_metadata_url"`
}

type answer map[string]any

var (
	session    *mcp.ClientSession
	formAnswer atomic.Pointer[mcp.ElicitResult]
	printing   sync.Mutex
)

func main() {
	var op operation
	input := json.NewDecoder(os.Stdin)
	if input.Decode(&op) != nil {
		return
	}
	say(op, connect(op))
	for session != nil {
		var op operation
		if input.Decode(&op) != nil {
			if err := session.Close(); err != nil {
				fmt.Fprintln(os.Stderr, "While closing:", err)
			}
			return
		}
		go func() { say(op, perform(context.Background(), op)) }()
	}
}

func say(op operation, said answer) {
	printing.Lock()
	defer printing.Unlock()
	said["id"] = op.ID
	if err := json.NewEncoder(os.Stdout).Encode(said); err != nil {
		fmt.Fprintln(os.Stderr, "While answering:", err)
	}
}

func connect(op operation) answer {
	var transport mcp.Transport
	if op.URL == "" {
		command := exec.Command(op.Command[0], op.Command[1:]...)
		command.Env = os.Environ()
		for name, value := range op.Env {
			command.Env = append(command.Env, name+"="+value)
		}
		transport = &mcp.CommandTransport{Command: command}
	} else {
		if authority, err := os.ReadFile(op.CAFile); err == nil {
			trusted := x509.NewCertPool()
			trusted.AppendCertsFromPEM(authority)
			http.DefaultTransport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: trusted}
		}
		overHTTP := &mcp.StreamableClientTransport{Endpoint: op.URL}
		if op.OAuth != nil {
			if err := addSignIn(overHTTP, op.OAuth); err != nil {
				return answer{"outcome": "unsupported", "seen": err.Error()}
			}
		}
		transport = overHTTP
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "mcp-spar-go-sdk", Version: "1.0.0"}, options(op))
	connected, err := client.Connect(context.Background(), transport, nil)
	if err != nil {
		return failed(err)
	}
	session = connected
	return answer{"outcome": "result", "seen": session.InitializeResult().Instructions, "concurrent": true}
}

func options(op operation) *mcp.ClientOptions {
	chosen := &mcp.ClientOptions{}
	// With a handler for changes, the SDK subscribes as it connects.
	if slices.Contains(op.Features, "subscriptions") {
		chosen.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) {}
	}
	if slices.Contains(op.Ops, "elicit") {
		takeQuestions(chosen)
	}
	return chosen
}

// An application that is ready for a form is ready for the server's other questions too.
func takeQuestions(chosen *mcp.ClientOptions) {
	formAnswer.Store(&mcp.ElicitResult{Action: "decline"})
	forms := &mcp.ElicitationCapabilities{
		Form: &mcp.FormElicitationCapabilities{},
		URL:  &mcp.URLElicitationCapabilities{},
	}
	chosen.Capabilities = &mcp.ClientCapabilities{Elicitation: forms, RootsV2: &mcp.RootCapabilities{}}
	chosen.ElicitationHandler = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return formAnswer.Load(), nil
	}
	chosen.CreateMessageHandler = func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
		text := &mcp.TextContent{Text: "Yes."}
		return &mcp.CreateMessageResult{Role: "assistant", Model: "scripted", Content: text}, nil
	}
}

func perform(ctx context.Context, op operation) answer {
	switch op.Op {
	case "list":
		return list(ctx, op.Kind)
	case "call":
		return call(ctx, op.Tool, op.Arguments)
	case "read":
		return given(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: op.URI}))
	case "prompt":
		params := &mcp.GetPromptParams{Name: op.Name}
		if json.Unmarshal(op.Arguments, &params.Arguments) != nil {
			return answer{"outcome": "unsupported", "seen": "a prompt's arguments can only be strings"}
		}
		return given(session.GetPrompt(ctx, params))
	case "elicit":
		formAnswer.Store(op.Answer)
		return call(ctx, op.Tool, op.Arguments)
	case "cancel":
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		time.AfterFunc(time.Duration(op.After*float64(time.Second)), cancel)
		return call(ctx, op.Tool, op.Arguments)
	case "parallel":
		return callAtOnce(ctx, op)
	}
	return answer{"outcome": "unsupported"}
}

func list(ctx context.Context, kind string) answer {
	switch kind {
	case "resources":
		resources, err := collect(session.Resources(ctx, nil))
		return given(map[string]any{kind: resources}, err)
	case "prompts":
		prompts, err := collect(session.Prompts(ctx, nil))
		return given(map[string]any{kind: prompts}, err)
	}
	tools, err := collect(session.Tools(ctx, nil))
	if err != nil {
		return failed(err)
	}
	names := []string{}
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	listed := given(map[string]any{"tools": tools}, nil)
	listed["tools"] = names
	return listed
}

func collect[T any](pages iter.Seq2[T, error]) ([]T, error) {
	items := []T{}
	for item, err := range pages {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func call(ctx context.Context, tool string, arguments json.RawMessage) answer {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	called := given(result, err)
	if err == nil && result.IsError {
		called["outcome"] = "tool-error"
	}
	return called
}

func callAtOnce(ctx context.Context, op operation) answer {
	if op.Each == nil {
		op.Each = slices.Repeat([]json.RawMessage{op.Arguments}, op.Count)
	}
	var calls sync.WaitGroup
	answers := make([]answer, len(op.Each))
	for index, arguments := range op.Each {
		calls.Go(func() { answers[index] = call(ctx, op.Tool, arguments) })
	}
	calls.Wait()
	return answer{"outcome": "result", "answers": answers}
}

func given(result any, err error) answer {
	if err != nil {
		return failed(err)
	}
	return answer{"outcome": "result", "seen": result}
}

// The error's text with its public fields: all that an application could show.
func failed(err error) answer {
	text := err.Error()
	if refusal := (*jsonrpc.Error)(nil); errors.As(err, &refusal) {
		fields, _ := json.Marshal(refusal)
		text += " " + string(fields)
	}
	return answer{"outcome": "error", "seen": text}
}
