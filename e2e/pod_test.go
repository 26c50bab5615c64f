package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

// startPod does the kubelet's work for a pod with one container, and returns once its readiness
// probe passes at an address. The controller's process is the program itself, not buildah.
func (s *site) startPod(pod corev1.PodSpec, image container, address string) *controller {
	s.t.Helper()
	spec := pod.Containers[0]
	if len(pod.Containers) > 1 || len(spec.VolumeMounts) > 0 || len(spec.Command) > 0 {
		s.t.Fatal("the test runs one container, with the image's entrypoint and no volume")
	}
	args := []string{
		"run", "--network", "host", "--cap-drop", "ALL",
		"--volume", s.serviceAccountVolume(pod.ServiceAccountName) + ":/var/run/secrets/kubernetes.io/serviceaccount:ro",
		"--env", "HOME=", // buildah would set one
	}
	for _, variable := range s.podEnv(spec) {
		args = append(args, "--env", variable)
	}
	// Unlike a container runtime, buildah leaves out the entrypoint.
	args = slices.Concat(args, []string{image.name, "--"}, image.image.Config.Entrypoint, spec.Args)

	log, err := os.CreateTemp(s.Dir, "pod-*.log")
	must(s.t, err)
	defer log.Close()
	cmd := image.command(context.WithoutCancel(s.t.Context()), image.path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	must(s.t, cmd.Start())
	c := &controller{t: s.t, url: "http://" + address, logPath: log.Name(), ended: make(chan struct{})}
	go func() {
		c.exit = cmd.Wait()
		close(c.ended)
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // buildah then kills the program, unless both have ended
		<-c.ended
		if s.t.Failed() {
			s.t.Logf("%s:\n%s", cmd, c.log())
		}
	})
	c.await("the readiness probe", func() bool { return c.answers(spec.ReadinessProbe.HTTPGet.Path) })
	c.process, err = os.FindProcess(lastDescendant(s.t, cmd.Process.Pid))
	must(s.t, err)
	return c
}

// serviceAccountVolume returns a folder with the three files that the kubelet gives every pod.
func (s *site) serviceAccountVolume(account string) string {
	s.t.Helper()
	request, err := s.Kube.CoreV1().ServiceAccounts(release).CreateToken(s.t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(s.t, err)
	ca, err := os.ReadFile(s.ControlPlane.Config(controlplane.Harness).CAFile)
	must(s.t, err)
	dir := s.t.TempDir()
	must(s.t, os.Chmod(dir, 0o755))
	for name, content := range map[string]string{"token": request.Status.Token, "ca.crt": string(ca), "namespace": release} {
		writeFile(s.t, filepath.Join(dir, name), content, 0o644)
	}
	return dir
}

func (s *site) podEnv(spec corev1.Container) []string {
	s.t.Helper()
	host, port, _ := strings.Cut(strings.TrimPrefix(s.ControlPlane.URL(), "https://"), ":")
	env := []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}
	for _, variable := range spec.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env = append(env, variable.Name+"="+variable.Value)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			env = append(env, variable.Name+"="+release)
		default:
			s.t.Fatalf("the test cannot give %s its value from %v", variable.Name, from)
		}
	}
	return env
}

// lastDescendant follows a chain of processes, in which each has one child, to its end.
func lastDescendant(t *testing.T, pid int) int {
	t.Helper()
	paths, err := filepath.Glob("/proc/[0-9]*/status")
	must(t, err)
	for _, path := range paths {
		status, _ := os.ReadFile(path) // the process may have ended
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			child, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			must(t, err)
			return lastDescendant(t, child)
		}
	}
	return pid
}

// procStatus returns the words of a field of /proc/PID/status.
func procStatus(t *testing.T, pid int, field string) []string {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	match := regexp.MustCompile(`(?m)^` + field + `:(.+)$`).FindSubmatch(status)
	if match == nil {
		t.Fatalf("found no %s in:\n%s", field, status)
	}
	return strings.Fields(string(match[1]))
}

// checkIsRestricted asks the kernel how the program runs. buildah has no read-only root, so no
// file in the root may be the user's, or writable by any but its owner.
func (c container) checkIsRestricted(pid int) {
	c.t.Helper()
	uid, _, _ := strings.Cut(c.image.Config.User, ":")
	if id, err := strconv.Atoi(uid); err != nil || id == 0 {
		c.t.Errorf("under runAsNonRoot, the kubelet would refuse the user %q", c.image.Config.User)
	}
	// Without root, the container's root is the user who runs the test.
	uids := procStatus(c.t, pid, "Uid")
	if slices.Contains(uids, "0") || slices.Contains(uids, strconv.Itoa(os.Getuid())) {
		c.t.Errorf("the program runs as root: its user IDs are %v", uids)
	}
	if capabilities := procStatus(c.t, pid, "CapEff")[0]; strings.Trim(capabilities, "0") != "" {
		c.t.Errorf("the program has the capabilities %s", capabilities)
	}
	find := exec.CommandContext(c.t.Context(), "find", c.root, "!", "-type", "l", "(", "-uid", uids[0], "-o", "-perm", "/022", ")")
	if writable := outputOf(c.t, find); writable != "" {
		c.t.Errorf("the program could write to:\n%s", writable)
	}
	if os.Getuid() != 0 {
		c.t.Log("the program's environment is not checked: only root may read it")
		return
	}
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	must(c.t, err)
	for variable := range strings.SplitSeq(string(environ), "\x00") {
		if name, value, _ := strings.Cut(variable, "="); value != "" && (name == "HOME" || name == "KUBECONFIG") {
			c.t.Errorf("the program has %s", variable)
		}
	}
}
