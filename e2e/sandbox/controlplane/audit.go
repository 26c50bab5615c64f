package controlplane

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const auditLog = "audit.log"

// Everyone's writes are logged, but the reads only of what is under test. A watch is logged
// as it starts, since it may never end.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    users: [system:apiserver]
  - level: None
    users: [harness, kubelet, kubevirt, scheduler, controller-manager]
    verbs: [get, list, watch]
  - level: Metadata
    users: [harness, kubelet, kubevirt, scheduler, controller-manager]
  - level: Metadata
    verbs: [watch]
    omitStages: [ResponseComplete]
  - level: Request
`

// Request is an entry of the audit log.
type Request struct {
	Time time.Time
	User User
	// Agent tells the programs that share a user apart.
	Agent string
	// Credential tells a service account's tokens apart.
	Credential string
	Verb       string // get, list, watch, create, update, patch, delete or deletecollection
	URI        string
	Target
	Code int             // the HTTP status of the answer
	Body json.RawMessage // what was sent; empty for the sandbox's own users
}

// Target is what a request is about.
type Target struct {
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
}

// IsWrite says whether the request tried to change something. A dry run counts.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// RemovesPod says whether the request tried to evict or delete a pod.
func (r Request) RemovesPod() bool {
	return r.Resource == "pods" && (r.Subresource == "eviction" || strings.HasPrefix(r.Verb, "delete"))
}

func (r Request) String() string { return fmt.Sprintf("%s %s %s: %d", r.User, r.Verb, r.URI, r.Code) }

// Audit returns the requests of the given users so far, or of all users, oldest first.
func (c *ControlPlane) Audit(users ...User) ([]Request, error) {
	log, err := os.ReadFile(c.path(auditLog))
	if err != nil {
		return nil, err
	}
	var requests []Request
	// The last line may be half written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event struct {
			RequestReceivedTimestamp time.Time
			User                     struct {
				Username User
				Extra    map[string][]string
			}
			Verb, RequestURI, UserAgent string
			ObjectRef                   Target
			ResponseStatus              struct{ Code int }
			RequestObject               json.RawMessage
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		if len(users) == 0 || slices.Contains(users, event.User.Username) {
			requests = append(requests, Request{
				Time: event.RequestReceivedTimestamp, User: event.User.Username, Agent: event.UserAgent, Verb: event.Verb, URI: event.RequestURI,
				Target: event.ObjectRef, Code: event.ResponseStatus.Code, Body: event.RequestObject,
				Credential: strings.Join(event.User.Extra["authentication.kubernetes.io/credential-id"], ","),
			})
		}
	}
	return requests, nil
}
