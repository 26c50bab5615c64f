// Package apiretry repeats a request that met a passing fault of the API server, where that is safe.
package apiretry

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

// pauses are short, because a write acts on checks that were made just before it.
var pauses = []time.Duration{100 * time.Millisecond, 300 * time.Millisecond, 900 * time.Millisecond}

const jitter = 0.2

// Wrap returns a RoundTripper that tries again after a 502, 503 or 504, or a connection that was refused or dropped.
func Wrap(next http.RoundTripper) http.RoundTripper { return &transport{next} }

type transport struct{ next http.RoundTripper }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	response, err := t.next.RoundTrip(request)
	for _, pause := range pauses {
		if !worthRepeating(request, response, err) {
			break
		}
		pause = wait.Jitter(pause, jitter)
		again, ok := rewound(request)
		if deadline, limited := ctx.Deadline(); !ok || (limited && time.Until(deadline) <= pause) {
			break
		}
		if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
		response, err = t.next.RoundTrip(again)
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func worthRepeating(request *http.Request, response *http.Response, err error) bool {
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
			return utilnet.IsConnectionRefused(err) // nothing was sent
		}
		return dropped(err) && repeatable(request)
	}
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		// With Retry-After, client-go repeats the request itself.
		return response.Header.Get("Retry-After") == "" && repeatable(request)
	}
	return false
}

func dropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// repeatable reports whether a request may be sent again although the first may have gone through.
func repeatable(request *http.Request) bool {
	switch request.Method {
	case http.MethodGet, http.MethodHead:
		return true
	case http.MethodPut, http.MethodDelete:
		// A repeat finds a conflict or nothing to delete, as if someone else had been first.
		return true
	case http.MethodPatch:
		// A JSON patch may append to a list, and would do so twice.
		return !strings.HasPrefix(request.Header.Get("Content-Type"), "application/json-patch")
	}
	// Reviews are not stored. Migrations, ConfigMaps and Leases have names that we choose, and their
	// creators look again after AlreadyExists. A repeated eviction would be told that the pod is
	// gone, so the migrator looks at the pod instead. A repeated Event would be taken for another process's.
	switch request.URL.Path[strings.LastIndex(request.URL.Path, "/")+1:] {
	case "selfsubjectaccessreviews", "virtualmachineinstancemigrations", "configmaps", "leases":
		return true
	}
	return false
}

// rewound returns a copy of the request whose body can be read again.
func rewound(request *http.Request) (again *http.Request, ok bool) {
	again = request.Clone(request.Context())
	if request.Body == nil || request.Body == http.NoBody {
		return again, true
	}
	if request.GetBody == nil {
		return nil, false
	}
	var err error
	again.Body, err = request.GetBody()
	return again, err == nil
}
