package main

import (
	"errors"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

// noServer is the address that turns a server off.
const noServer = "0"

// An endpoint is a server of the controller's, and the value of the flag that places it.
type endpoint struct {
	flag, serves, address string
	// optional makes an address that is taken only a warning. It does not hold for one that the user gave.
	optional bool
}

func (e *endpoint) String() string { return e.address }

func (*endpoint) Type() string { return "string" }

func (e *endpoint) Set(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil && address != noServer {
		return errors.New("give HOST:PORT, :PORT, or 0 for none")
	}
	e.address, e.optional = address, false
	return nil
}

func (e *endpoint) serve(handler http.Handler, log *zap.Logger) (stop func(), err error) {
	if e.address == noServer {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", e.address)
	if err != nil && e.optional {
		log.Warn("not serving "+e.serves+"; give another --"+e.flag+", or 0 for none", zap.Error(err))
		return func() {}, nil
	}
	if err != nil {
		return nil, badUsage("--%s: %w; give another, or 0 for none", e.flag, err)
	}
	log.Info("serving "+e.serves, zap.Stringer("address", listener.Addr()))
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("stopped serving "+e.serves, zap.Error(err))
		}
	}()
	return func() { _ = server.Close() }, nil
}

var stateNotes = map[telemetry.State]string{
	telemetry.Acting:     "The controller is acting: each cycle starts wave 1 and plans afresh.",
	telemetry.Manual:     "The mode is Manual, so the controller makes only the moves that are approved.",
	telemetry.Predictive: "The mode is Predictive, so the controller changes nothing.",
	telemetry.Paused:     "Balancing is paused, or the policy is Unmanaged, so the controller does not plan.",
	telemetry.Idle:       "The controller is idle: its policy is missing, invalid or Removed.",
	telemetry.Yielding:   "The controller does not plan or act while OpenShift's descheduler is, or may be, evicting.",
	telemetry.Standby:    "This replica waits for the Lease. Its holder has the plan.",
}
