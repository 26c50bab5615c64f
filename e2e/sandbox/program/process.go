package program

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// readyTimeout is generous because test machines are often overloaded.
const readyTimeout = 2 * time.Minute

// Process is a running program.
type Process struct {
	name, log string
	cmd       *exec.Cmd
	exited    chan struct{}
}

// Start finds a program, and runs it as StartFile does.
func Start(dir, name string, args ...string) (*Process, error) {
	path, err := Find(name)
	if err != nil {
		return nil, err
	}
	return StartFile(dir, path, args...)
}

// StartFile runs a program in its own process group, in dir, which also takes its temporary files.
// It has no other environment. Its output is appended to dir/NAME.log. On Linux it dies with this
// process.
func StartFile(dir, path string, args ...string) (*Process, error) {
	name := filepath.Base(path)
	p := &Process{name: name, log: filepath.Join(dir, name+".log"), cmd: exec.Command(path, args...), exited: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, []string{"TMPDIR=" + dir}, log, log
	p.cmd.SysProcAttr = isolation()

	started := make(chan error)
	go func() {
		// The parent-death signal is sent when the starting thread ends, so keep it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // being killed is the usual end
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

// Kill ends the process at once and waits for it. It may be called twice, and on nil.
func (p *Process) Kill() {
	if p != nil {
		_ = p.cmd.Process.Kill() // fails only if it has ended already
		<-p.exited
	}
}

// Await polls ready until it returns nil. If the process ends or takes too long, it is killed
// and the error quotes the end of its log.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended (%s):\n%s", p.name, p.cmd.ProcessState, p.LogTail())
		case <-ctx.Done():
			p.Kill()
			return fmt.Errorf("%s is not ready (%w): %w\n%s", p.name, ctx.Err(), err, p.LogTail())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// LogTail returns the end of the output so far.
func (p *Process) LogTail() string {
	log, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-2000):])
}

// Answers returns a check for Await that passes once url answers 200.
func Answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", url, resp.Status)
		}
		return nil
	}
}

// FreeAddresses returns n different loopback addresses that nothing listens on just now.
func FreeAddresses(n int) ([]*net.TCPAddr, error) {
	var addresses []*net.TCPAddr
	for range n {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().(*net.TCPAddr))
	}
	return addresses, nil
}
