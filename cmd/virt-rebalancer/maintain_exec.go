package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// commandGrace is how long --exec's command may take to end after an interruption.
const commandGrace = 10 * time.Second

// shell does without a PATH, which a service may not be given.
func shell() string {
	if path, err := exec.LookPath("sh"); err == nil {
		return path
	}
	return "/bin/sh"
}

// checkCommand runs nothing. It finds a missing shell or a slip in the syntax before a host has been emptied for it.
func (m *maintainCommand) checkCommand(ctx context.Context) error {
	if m.command == "" {
		return nil
	}
	if output, err := exec.CommandContext(ctx, shell(), "-n", "-c", m.command).CombinedOutput(); err != nil {
		return cmp.Or(ctx.Err(), badUsage("--exec cannot be run: %s", cmp.Or(strings.TrimSpace(string(output)), err.Error())))
	}
	return nil
}

// exec sends the command's output to standard error, which keeps the result clean.
func (m *maintainCommand) exec(ctx context.Context, node string) error {
	cmd := exec.CommandContext(ctx, shell(), "-c", m.command)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "NODE_NAME="+node), m.err, m.err
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, commandGrace
	return cmd.Run()
}
